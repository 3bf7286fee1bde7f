#include "cli/help.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace gpuidx::cli {
namespace {

// A command that is not named here comes last.
constexpr std::pair<const char*, std::string_view> kHelpGroups[] = {
    {"Jobs", "job jobs usage common"},
    {"Cards", "card health suspects drain resume"},
    {"The cluster", "who idle watchdog report metrics"},
    {"Running gpuidx", "check status verify setup census serve import export prune forget"}};

void print_example(const Example& example) {
  fmt::print("  gpuidx {:<42} # {}\n", example.line, example.meaning);
}

// How many letters must be added, dropped or changed.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t least =
          std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter != to[i - 1] ? 1 : 0)});
      diagonal = std::exchange(row[i], least);
    }
  }
  return row.back();
}

}  // namespace

void print_overview() {
  fmt::print("gpuidx: which GPUs every Slurm job held, and what follows from that\n\nExamples:\n");
  print_example({"812", "what became of job 812, and was it the hardware?"});
  print_example({"n1:2", "how is the card behind GPU 2 of node n1?"});
  fmt::print("\nUsage: gpuidx COMMAND [OPTION]...\n");
  std::map<std::string_view, const char*> summaries;
  for (const Command& command : commands()) summaries[command.name] = command.summary;
  const auto print_line = [](std::string_view name, const char* summary) {
    fmt::print("  {:<10} {}\n", name, summary);
  };
  for (const auto& [heading, names] : kHelpGroups) {
    fmt::print("\n{}:\n", heading);
    for (const std::string_view name : split(names, ' ')) {
      print_line(name, summaries.at(name));
      summaries.erase(name);
    }
  }
  for (const auto& [name, summary] : summaries) print_line(name, summary);
  fmt::print("\n'gpuidx COMMAND --help' has examples, and the options.\n");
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

std::string nearest_command(std::string_view word) {
  const std::string typed = lower(word.substr(0, 20));
  // Two letters that have changed places count as two.
  std::pair<size_t, std::string> nearest{
      std::min<size_t>(2, typed.size() / 2 + typed.size() % 2) + 1, ""};
  for (const Command& command : commands()) {
    const std::string name = command.name;
    const bool is_scrambled =
        std::is_permutation(name.begin(), name.end(), typed.begin(), typed.end());
    const bool is_start = typed.size() >= 3 && starts_with(name, typed);
    nearest = std::min(nearest, {is_scrambled || is_start ? 0 : edit_distance(typed, name), name});
  }
  return nearest.second;
}

}  // namespace gpuidx::cli
