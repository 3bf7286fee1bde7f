#include <cstdio>

#include "base/error.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/help.h"
#include "cli/output/watch.h"
#include "delivery/plugin_options.h"

namespace gpuidx::cli {
namespace {

constexpr int kIncomplete = 3;

// Moves a leading --store behind the command's name, where the command will read it.
void put_command_first(Strings& words) {
  if (words.empty() || !starts_with(words[0], "--store")) return;
  const size_t length = words[0] == "--store" ? 2 : 1;
  if (words.size() > length) std::rotate(words.data(), &words[length], &words[length] + 1);
}

// gpuidx 812 and gpuidx n1:2. A serial number has more digits than a job's id.
void name_implied_command(Strings& words) {
  if (words.empty() || words[0].empty() || words[0][0] == '-') return;
  const std::string_view number =
      std::string_view(words[0]).substr(0, words[0].find_first_not_of("0123456789"));
  const bool is_long_number = !number.empty() && !to_uint32(number);
  if (names_gpu(words[0]) || starts_with(lower(words[0]), "gpu-") || is_long_number) {
    words.insert(words.begin(), "card");
  } else if (!number.empty()) {
    words.insert(words.begin(), "job");
  }
}

int dispatch(Strings words) {
  put_command_first(words);
  name_implied_command(words);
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
    const bool takes_jobs = std::string_view(command.operands) == kJobOperands;
    return watch(arguments, [&] { return command.run(without_shorthand(arguments, takes_jobs)); });
  }
  const std::string word = words[0].substr(0, words[0].find('='));
  const std::string nearest = nearest_command(word);
  fail("unknown command '{:.80}'; {}", word,
       nearest.empty() ? "gpuidx --help lists the commands"
                       : "did you mean gpuidx " + nearest + "?");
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
