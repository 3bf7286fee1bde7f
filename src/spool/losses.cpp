#include "spool/losses.h"

#include <fmt/core.h>

#include "base/file.h"

namespace gpuidx::spool {

Losses::Total Losses::read(const std::string& name) const {
  const std::optional<std::string> text = read_file(directory_ + "/" + name);
  if (!text) return {};
  const auto words = split(trim(*text), ' ');
  // A damaged file still stands for a loss.
  if (words.size() != 2) return {1, 0};
  return {to_uint32(words[0]).value_or(1), parse_utc(words[1]).value_or(0)};
}

bool Losses::count_once(const std::string& name, uint64_t records) const {
  if (read(name).records != 0) return false;
  add(name, records);
  return true;
}

void Losses::add(const std::string& name, uint64_t records) const {
  environment_.replace_durably(
      directory_ + "/" + name,
      fmt::format("{} {}\n", read(name).records + records, format_utc(now())));
}

Losses::Total Losses::total() const {
  Total total;
  for (const std::string& name : list_directory(directory_)) {
    const Total part = read(name);
    total.records += part.records;
    total.latest = std::max(total.latest, part.latest);
  }
  return total;
}

void Losses::clear() const {
  for (const std::string& name : list_directory(directory_)) remove_file(directory_ + "/" + name);
}

}  // namespace gpuidx::spool
