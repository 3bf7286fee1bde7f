#include "store/store_options.h"

#include "base/error.h"
#include "base/text.h"

namespace gpuidx {
namespace {

constexpr uint32_t kMaxTimeout = 3600;

void add_setting(Settings& settings, std::string_view item) {
  const size_t equals = item.find('=');
  std::string_view value = equals == std::string_view::npos ? "" : trim(item.substr(equals + 1));
  if (value.size() >= 2 && value.front() == '"' && value.back() == '"') {
    value = value.substr(1, value.size() - 2);
  }
  settings.emplace_back(lower(trim(item.substr(0, equals))), value);
}

std::string parse_path(const std::string& key, const std::string& value) {
  if (value.empty()) fail("{} needs a file, as in {}=/path", key, key);
  return value;
}

}  // namespace

std::string StoreOptions::shown() const {
  const size_t at = location.rfind('@');
  if (is_directory() || at == std::string::npos) return location;
  // A password may hold any character, so everything before the last @ goes.
  const size_t scheme = location.find("://");
  const bool keeps_scheme = scheme <= std::string_view("https").size();
  return location.substr(0, keeps_scheme ? scheme + 3 : 0) + location.substr(at + 1);
}

bool StoreOptions::set(const std::string& key, const std::string& value) {
  if (key == "credentials") {
    credentials_file = parse_path(key, value);
  } else if (key == "ca_file") {
    ca_file = parse_path(key, value);
  } else if (key == "client_cert") {
    client_cert = parse_path(key, value);
  } else if (key == "client_key") {
    client_key = parse_path(key, value);
  } else if (key == "verify_tls") {
    verify_tls = parse_switch(key, value);
  } else if (key == "keep_free") {
    keep_free = parse_size(key, value);
  } else if (key == "timeout") {
    const uint32_t seconds = to_uint32(value).value_or(0);
    if (seconds == 0 || seconds > kMaxTimeout) {
      fail("timeout must be 1 to {} seconds, not '{:.40}'", kMaxTimeout, value);
    }
    timeout_seconds = static_cast<int>(seconds);
  } else {
    return false;
  }
  return true;
}

Settings parse_parameters(std::string_view text) {
  Settings settings;
  for (const std::string& item : split_list(text)) add_setting(settings, item);
  return settings;
}

Settings parse_settings_file(std::string_view text) {
  Settings settings;
  for (const std::string_view line : split(without_bom(text), '\n')) {
    if (!trim(line).empty() && trim(line)[0] != '#') add_setting(settings, line);
  }
  return settings;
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

}  // namespace gpuidx
