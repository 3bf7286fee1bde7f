#include "base/options.h"

#include <getopt.h>

#include <cstdlib>
#include <deque>

#include "base/error.h"

namespace gpuidx::cli {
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

Arguments::Arguments(const Options& options, const Strings& words) {
  const GetoptTables tables(options);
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
           is_letter ? fmt::format("-{:c}", optopt) : std::string(word.substr(0, word.find('='))));
    } else {
      values_[tables.by_code.at(code)->names()[0]].emplace_back(optarg != nullptr ? optarg : "");
    }
  }
  operands_.insert(operands_.end(), argv.begin() + optind, argv.begin() + argc);
}

std::optional<std::string> Arguments::value(const std::string& name) const {
  return has(name) ? std::optional(values_.at(name).back()) : std::nullopt;
}

Strings Arguments::list(const std::string& name) const {
  if (!has(name)) return {};
  Strings items = split_list(join(values_.at(name), ","));
  if (items.empty()) fail("--{} was given an empty list", name);
  return items;
}

double Arguments::number(const std::string& name, double fallback, double least,
                         double most) const {
  const std::optional<std::string> text = value(name);
  if (!text) return fallback;
  char* end = nullptr;
  const double number = std::strtod(text->c_str(), &end);
  if (text->empty() || *end != '\0' || !(number >= least && number <= most)) {
    fail("--{} must be a number from {} to {}, not '{}'", name, least, most, *text);
  }
  return number;
}

}  // namespace gpuidx::cli
