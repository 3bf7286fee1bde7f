#include "base/options.h"

#include <getopt.h>

#include <cstdlib>
#include <deque>

#include "base/error.h"

namespace gpuidx {
namespace {

constexpr int kFirstLongCode = 256;

// The options in getopt_long's terms. A long option's code is kFirstLongCode plus its position.
struct GetoptTables {
  std::string letters = "-:";
  std::vector<option> long_options;
  std::deque<std::string> names;
  std::map<int, const Option*> by_code;

  explicit GetoptTables(const Options& options) {
    int code = kFirstLongCode;
    for (const Option& each : options) {
      const bool takes_value = each.value != nullptr;
      const int argument = !takes_value         ? no_argument
                           : *each.value == '[' ? optional_argument
                                                : required_argument;
      for (const char letter : std::string_view(each.letters)) {
        letters.append(1, letter).append(takes_value ? ":" : "");
        by_code[letter] = &each;
      }
      for (const std::string& name : each.names()) {
        long_options.push_back({names.emplace_back(name).c_str(), argument, nullptr, code});
      }
      by_code[code++] = &each;
    }
    long_options.push_back({});
  }
};

}  // namespace

Strings Option::names() const {
  const auto pieces = split(name, '|');
  return {pieces.begin(), pieces.end()};
}

Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string help_line(const std::string& spelling, std::string help, const std::string& fallback) {
  if (!fallback.empty()) help += " (default: " + fallback + ")";
  std::string lines;
  for (const std::string_view line : split(help, '\n')) {
    lines += fmt::format("  {:<25}  {}\n", lines.empty() ? spelling : "", line);
  }
  return lines;
}

std::string describe_options(const Options& options) {
  std::string text = "Options:\n";
  for (const Option& option : options) {
    Strings spellings;
    for (const char letter : std::string_view(option.letters)) spellings.push_back({'-', letter});
    spellings.push_back((spellings.empty() ? "    --" : "--") + option.names()[0]);
    if (option.value != nullptr) spellings.back().append("=").append(option.value);
    text += help_line(join(spellings, ", "), option.help, option.fallback ? option.fallback : "");
  }
  return text;
}

Arguments::Arguments(Options options, const Strings& words) : options_(std::move(options)) {
  const GetoptTables tables(options_);
  std::vector<char*> argv{const_cast<char*>("gpuidx")};
  for (const std::string& word : words) argv.push_back(const_cast<char*>(word.c_str()));
  const int argc = static_cast<int>(argv.size());
  argv.push_back(nullptr);

  optind = 0;
  for (int code = 0; (code = getopt_long(argc, argv.data(), tables.letters.c_str(),
                                         tables.long_options.data(), nullptr)) != -1;) {
    if (code == 1) {
      operands_.emplace_back(optarg);
    } else if (code == ':') {
      fail("{} needs a value", argv[optind - 1]);
    } else if (code == '?') {
      // Not its value, which may be a store with a password.
      const std::string_view word = argv[optind - 1];
      const bool is_letter = optopt > 0 && optopt < kFirstLongCode;
      fail("unknown or ambiguous option {}; --help lists the options",
           is_letter ? std::string{'-', static_cast<char>(optopt)}
                     : std::string(word.substr(0, word.find('='))));
    } else {
      values_[tables.by_code.at(code)->names()[0]].emplace_back(optarg != nullptr ? optarg : "");
    }
  }
  operands_.insert(operands_.end(), argv.begin() + optind, argv.begin() + argc);
}

const Option* Arguments::find(const std::string& name) const {
  for (const Option& option : options_) {
    if (option.names()[0] == name) return &option;
  }
  return nullptr;
}

std::optional<std::string> Arguments::value(const std::string& name) const {
  if (has(name)) return values_.at(name).back();
  const Option* option = find(name);
  if (option == nullptr || option->fallback == nullptr) return std::nullopt;
  return option->fallback;
}

Strings Arguments::list(const std::string& name) const {
  if (!has(name)) return split_list(value(name).value_or(""));
  Strings items = split_list(join(values_.at(name), ","));
  if (items.empty()) fail("--{} was given an empty list", name);
  return items;
}

double Arguments::number(const std::string& name, bool is_whole) const {
  const std::string text = value(name).value_or("");
  const auto [least, most] = find(name)->range;
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  const bool is_spelled_right =
      is_whole ? to_integer(text).has_value() : !text.empty() && *end == '\0';
  if (!is_spelled_right || !(number >= least && number <= most)) {
    fail("--{} must be a {}number from {:.9g} to {:.9g}, not '{}'", name, is_whole ? "whole " : "",
         least, most, text);
  }
  return number;
}

}  // namespace gpuidx
