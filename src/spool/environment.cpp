#include "spool/environment.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/error.h"

namespace gpuidx::spool {

const Environment& Environment::real() {
  static const auto* const kReal = new Environment;  // outlives exit()
  return *kReal;
}

bool Environment::touch(const File& file) const {
  return futimens(file.descriptor(), nullptr) == 0;
}

void Environment::sync_name(const std::string& path) const {
  sync_directory(parent_of(path));
  sync_directory(parent_of(path) + "/..");
}

void Environment::replace_durably(const std::string& path, std::string_view content) const {
  make_directories(parent_of(path));
  replace_file(path, content, 0600, [this](const File& draft) { sync(draft); });
  sync_name(path);
}

}  // namespace gpuidx::spool
