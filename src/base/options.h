#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"

namespace gpuidx {

struct Option {
  const char* name;     // without the dashes; "nodelist|nodes" gives it a second name
  const char* letters;  // "N", "Nw" or ""
  const char* value;    // its name in the help, or null for a switch; "[FILE]" may be left out
  const char* help;
  const char* fallback = nullptr;        // the value where none is given
  std::pair<double, double> range = {};  // of a number

  Strings names() const;
};

using Options = std::vector<Option>;

Options operator+(Options first, const Options& second);

// A line of help, whose layout the man pages and bash's completion read.
std::string help_line(const std::string& spelling, std::string help, const std::string& fallback);
// A heading, and such a line for each.
std::string describe_options(const Options& options);

// A command line, read as getopt_long reads sacct's. Options are asked for by their first name.
class Arguments {
 public:
  // `words` follow the command's name. Throws Error for an unknown or incomplete option.
  Arguments(Options options, const Strings& words);

  bool has(const std::string& name) const { return values_.count(name) != 0; }

  // The last value given, or else the default.
  std::optional<std::string> value(const std::string& name) const;

  // The items of every value given, which are comma lists. An empty list is an Error, because it
  // would otherwise select everything.
  Strings list(const std::string& name) const;

  // These throw Error unless the value is a number within its range.
  double number(const std::string& name, bool is_whole = false) const;
  int64_t whole_number(const std::string& name) const {
    return static_cast<int64_t>(number(name, true));
  }

  // As if the option had been given once more.
  void add(const std::string& name, std::string value) {
    values_[name].push_back(std::move(value));
  }

  const Strings& operands() const { return operands_; }

 private:
  // Null if the command has none of that name.
  const Option* find(const std::string& name) const;

  Options options_;
  std::map<std::string, Strings> values_;
  Strings operands_;
};

}  // namespace gpuidx
