#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"

namespace gpuidx::cli {

struct Option {
  const char* name;     // without the dashes; "nodelist|nodes" gives it a second name
  const char* letters;  // "N", "Nw" or ""
  const char* value;    // its name in the help, or null for a switch; "[FILE]" may be left out
  const char* help;

  Strings names() const;
};

using Options = std::vector<Option>;

Options operator+(Options first, const Options& second);

// A command line, read as getopt_long reads sacct's. Options are asked for by their first name.
class Arguments {
 public:
  // `words` follow the command's name. Throws Error for an unknown or incomplete option.
  Arguments(const Options& options, const Strings& words);

  bool has(const std::string& name) const { return values_.count(name) != 0; }

  // The last value given.
  std::optional<std::string> value(const std::string& name) const;

  // The items of every value given, which are comma lists. An empty list is an Error, because it
  // would otherwise select everything.
  Strings list(const std::string& name) const;

  // Throws Error unless the value is a number within the bounds.
  double number(const std::string& name, double fallback, double least, double most) const;

  const Strings& operands() const { return operands_; }

 private:
  std::map<std::string, Strings> values_;
  Strings operands_;
};

}  // namespace gpuidx::cli
