#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace gpuidx {

// Lower-case keys with their values; a bare key has an empty one.
using Settings = std::vector<std::pair<std::string, std::string>>;

// The value of an environment variable; empty if it is not set.
std::string from_environment(const char* name);

// "a=1,b". The value of "store" may be a list of URLs.
Settings parse_parameters(std::string_view text);
// "key = value" lines. A # at the start of one, or after a blank, starts a comment.
Settings parse_settings_file(std::string_view text);

// A key that may be set. Its target's type is its own, and its target's first value is its default:
// a switch, a text, a number of seconds, or a size.
struct Setting {
  const char* key;
  std::variant<bool*, std::string*, int*, uint64_t*, std::optional<uint64_t>*> target;
  const char* help;
  uint64_t least = 0;               // of a size
  const char* text_name = "=FILE";  // in the help, for a text
};
using SettingTable = std::vector<Setting>;

// False if the key is not in the table. Throws Error, naming the key, for a bad value.
bool apply_setting(const SettingTable& table, const std::string& key, const std::string& value);

std::string describe_settings(const SettingTable& table);

}  // namespace gpuidx
