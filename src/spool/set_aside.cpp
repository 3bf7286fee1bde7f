#include "spool/set_aside.h"

#include <fmt/core.h>

#include "base/file.h"

namespace gpuidx::spool {

void SetAside::add(std::string_view record, const std::string& reason) const {
  const std::string path = fmt::format("{}/{:016x}.txt", directory_, stable_hash(record));
  environment_.replace_durably(
      path, fmt::format("{} {}\n{}\n", format_utc(now()), printable(reason), record));
}

size_t SetAside::count() const { return list_directory(directory_).size(); }

std::vector<Rejection> SetAside::list() const {
  std::vector<Rejection> rejections;
  for (const std::string& name : list_directory(directory_)) {
    const std::string path = directory_ + "/" + name;
    const std::optional<std::string> content = read_file(path);
    if (!content) continue;
    const std::string_view text = trim(without_bom(*content));
    const std::string_view heading = text.substr(0, text.find('\n'));
    const std::string_view time = heading.substr(0, heading.find(' '));
    rejections.push_back({path, parse_utc(time).value_or(0),
                          std::string(trim(heading.substr(time.size()))),
                          std::string(trim(text.substr(heading.size())))});
  }
  std::stable_sort(rejections.begin(), rejections.end(),
                   [](const Rejection& a, const Rejection& b) { return a.time < b.time; });
  return rejections;
}

}  // namespace gpuidx::spool
