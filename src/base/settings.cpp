#include "base/settings.h"

#include <cstdlib>

#include "base/error.h"
#include "base/options.h"

namespace gpuidx {
namespace {

constexpr uint32_t kMaxSeconds = 3600;

// A comment starts at a # that follows a blank, outside a value in quotes.
std::string_view without_comment(std::string_view line) {
  const size_t value = line.find_first_not_of(" \t", line.find('=') + 1);
  size_t from = 0;
  if (value != std::string_view::npos && line[value] == '"') {
    from = line.find('"', value + 1) + 1;
  }
  return line.substr(0, std::min(line.find(" #", from), line.find("\t#", from)));
}

// A line that was pasted from a web page may have no-break spaces.
std::string_view trim_pasted(std::string_view text) {
  constexpr std::string_view kSpace = "\u00a0";
  for (text = trim(text); starts_with(text, kSpace);) text = trim(text.substr(kSpace.size()));
  while (ends_with(text, kSpace)) text = trim(text.substr(0, text.size() - kSpace.size()));
  return text;
}

void add_setting(Settings& settings, std::string_view item) {
  const size_t equals = item.find('=');
  std::string_view value = equals == item.npos ? "" : trim_pasted(item.substr(equals + 1));
  if (value.size() >= 2 && value.front() == '"' && value.back() == '"') {
    value = value.substr(1, value.size() - 2);
  }
  settings.emplace_back(lower(trim_pasted(item.substr(0, equals))), value);
}

bool parse_switch(const std::string& key, const std::string& value) {
  const std::string word = lower(value);
  if (contains(Strings{"", "yes", "true", "on", "1"}, word)) return true;
  if (contains(Strings{"no", "false", "off", "0"}, word)) return false;
  fail("{} must be yes or no, not '{:.40}'", key, value);
}

uint64_t parse_size(const std::string& key, const std::string& value) {
  const std::string text = upper(value);
  const size_t cut = std::min(text.size(), text.find_first_not_of("0123456789"));
  const auto number = to_integer(text.substr(0, cut));
  const std::string_view unit = trim(std::string_view(text).substr(cut));
  int shift = 0;
  for (const std::string prefix : {"", "K", "M", "G", "T"}) {
    const bool is_unit = unit == prefix || unit == prefix + "B" || unit == prefix + "IB";
    if (is_unit && number && *number <= (INT64_MAX >> shift)) return *number << shift;
    shift += 10;
  }
  fail("{} must be a size like 512M or 2G, not '{:.40}'", key, value);
}

std::string format_size(uint64_t bytes) {
  const char* unit = "BKMGT";
  for (; bytes % 1024 == 0 && *unit != 'T'; bytes /= 1024) ++unit;
  return fmt::format("{}{}", bytes, *unit);
}

void assign(const Setting& setting, const std::string& value) {
  const std::string key = setting.key;
  if (bool* const* flag = std::get_if<bool*>(&setting.target)) {
    **flag = parse_switch(key, value);
  } else if (std::string* const* file = std::get_if<std::string*>(&setting.target)) {
    if (value.empty()) fail("{} needs a value, as in {}{}", key, key, setting.text_name);
    **file = value;
  } else if (int* const* seconds = std::get_if<int*>(&setting.target)) {
    const uint32_t number = to_uint32(value).value_or(0);
    if (number == 0 || number > kMaxSeconds)
      fail("{} must be 1 to {} seconds, not '{:.40}'", key, kMaxSeconds, value);
    **seconds = static_cast<int>(number);
  } else if (const uint64_t bytes = parse_size(key, value); bytes < setting.least) {
    fail("{} must be at least {}, not '{:.40}'", key, format_size(setting.least), value);
  } else if (uint64_t* const* size = std::get_if<uint64_t*>(&setting.target)) {
    **size = bytes;
  } else {
    *std::get<std::optional<uint64_t>*>(setting.target) = bytes;
  }
}

// What follows the key in its help, and its default.
struct Spelling {
  using Words = std::pair<const char*, std::string>;
  const char* text_name;

  Words operator()(const bool* flag) const { return {*flag ? "=no" : "", ""}; }
  Words operator()(const std::string* /*text*/) const { return {text_name, ""}; }
  Words operator()(const int* seconds) const { return {"=SECONDS", std::to_string(*seconds)}; }
  Words operator()(const uint64_t* size) const { return {"=SIZE", format_size(*size)}; }
  Words operator()(const std::optional<uint64_t>* /*size*/) const { return {"=SIZE", ""}; }
};

}  // namespace

std::string from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Settings parse_parameters(std::string_view text) {
  Settings settings;
  for (const std::string& item : split_list(text)) {
    const bool is_url = item.substr(0, item.find('=')).find("://") != std::string::npos;
    if (is_url && !settings.empty() && settings.back().first == "store") {
      settings.back().second += "," + item;
    } else {
      add_setting(settings, item);
    }
  }
  return settings;
}

Settings parse_settings_file(std::string_view text) {
  Settings settings;
  std::string lines(without_bom(text));
  std::replace(lines.begin(), lines.end(), '\r', '\n');
  for (const std::string_view line : split(lines, '\n')) {
    if (!trim(line).empty() && trim(line)[0] != '#') add_setting(settings, without_comment(line));
  }
  return settings;
}

bool apply_setting(const SettingTable& table, const std::string& key, const std::string& value) {
  const auto found = std::find_if(table.begin(), table.end(),
                                  [&](const Setting& each) { return key == each.key; });
  if (found != table.end()) assign(*found, value);
  return found != table.end();
}

std::string describe_settings(const SettingTable& table) {
  std::string text;
  for (const Setting& setting : table) {
    const auto [value, fallback] = std::visit(Spelling{setting.text_name}, setting.target);
    text += help_line(std::string(setting.key) + value, setting.help, fallback);
  }
  return text;
}

}  // namespace gpuidx
