#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace gpuidx {

constexpr size_t kMaxImportLine = size_t{256} << 20;

// A file cannot be read, or has a line longer than the limit.
struct Unreadable : Error {
  using Error::Error;
};

// Visits each line of a file, which may be gzipped; "-" is standard input. Returns what follows the
// last line break.
std::string for_each_line(const std::string& path,
                          const std::function<void(std::string_view)>& visit);

}  // namespace gpuidx
