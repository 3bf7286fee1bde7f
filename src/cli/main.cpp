#include <cstdio>

#include "base/error.h"
#include "cli/command.h"
#include "cli/output/watch.h"
#include "delivery/plugin_options.h"

namespace gpuidx::cli {
namespace {

constexpr int kIncomplete = 3;

void print_example(const Example& example) {
  fmt::print("  gpuidx {:<42} # {}\n", example.line, example.meaning);
}

void print_overview() {
  fmt::print("gpuidx: which GPUs every Slurm job held, and what follows from that\n\nExamples:\n");
  for (const Command& command : commands()) print_example(command.examples.at(0));
  fmt::print("\nUsage: gpuidx COMMAND [OPTION]...\n\nCommands:\n");
  for (const Command& command : commands()) {
    fmt::print("  {:<10} {}\n", command.name, command.summary);
  }
  fmt::print("\n'gpuidx COMMAND --help' has more examples, and the options.\n");
  fmt::print("'gpuidx help settings' lists those of JobCompParams and gpuidx.conf.\n");
}

void print_help(const Command& command) {
  fmt::print("gpuidx {}: {}\n\nExamples:\n", command.name, command.summary);
  for (const Example& example : command.examples) print_example(example);
  fmt::print("\nUsage: {}\n\n{}",
             trim(fmt::format("gpuidx {} [OPTION]... {}", command.name, command.operands)),
             describe_options(command.options));
  if (*command.notes != '\0') fmt::print("\n{}\n", command.notes);
}

// Moves a leading --store behind the command's name, where the command will read it.
void put_command_first(Strings& words) {
  if (words.empty() || !starts_with(words[0], "--store")) return;
  const size_t length = words[0] == "--store" ? 2 : 1;
  if (words.size() > length) std::rotate(words.data(), &words[length], &words[length] + 1);
}

int dispatch(Strings words) {
  put_command_first(words);
  if (words == Strings{"help", "settings"}) {
    fmt::print("Options:\n{}", describe_settings(PluginOptions().settings()));
    fmt::print(
        "\nAll are for JobCompParams. gpuidx.conf takes store, and those up to keep_free.\n");
    return 0;
  }
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  if (words.empty() || contains(Strings{"--help", "-h", "help"}, words[0])) {
    print_overview();
    return words.empty() ? 1 : 0;
  }
  if (words[0] == "--version" || words[0] == "-V") {
    fmt::print("{}\n", PACKAGE_STRING);
    return 0;
  }
  for (const Command& command : commands()) {
    if (words[0] != command.name) continue;
    const Arguments arguments(command.options, Strings(words.begin() + 1, words.end()));
    if (arguments.has("help")) {
      print_help(command);
      return 0;
    }
    if (*command.operands == '\0' && !arguments.operands().empty()) {
      fail("{} takes only options, but was given '{}'", command.name, arguments.operands()[0]);
    }
    return watch(arguments, [&] { return command.run(arguments); });
  }
  fail("unknown command '{}'; gpuidx --help lists the commands",
       words[0].substr(0, words[0].find('=')));
}

}  // namespace
}  // namespace gpuidx::cli

int main(int argc, char** argv) {
  gpuidx::occupy_standard_streams();
  try {
    const int status = gpuidx::cli::dispatch({argv + 1, argv + argc});
    if (std::fflush(stdout) != 0) gpuidx::fail_errno("write to", "standard output");
    return status == 0 && gpuidx::is_answer_incomplete() ? gpuidx::cli::kIncomplete : status;
  } catch (const std::bad_alloc&) {
    gpuidx::warn("out of memory; ask about less, or allow more");
    return 1;
  } catch (const std::exception& error) {
    gpuidx::warn(error.what());
    return 1;
  }
}
