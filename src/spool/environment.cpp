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
  const File draft(parent_of(path) + "/." + unique_name(), O_WRONLY | O_CREAT | O_EXCL);
  try {
    draft.write(content);
    sync(draft);
    if (std::rename(draft.path().c_str(), path.c_str()) != 0) fail_errno("replace", path);
  } catch (const Error&) {
    unlink(draft.path().c_str());
    throw;
  }
  sync_name(path);
}

}  // namespace gpuidx::spool
