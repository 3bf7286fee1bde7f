#pragma once

#include <sys/stat.h>

#include <chrono>
#include <string>

#include "base/file.h"
#include "base/utc.h"

namespace gpuidx::spool {

// The clocks, and the calls that decide what outlives a power cut. Tests put their own in place.
class Environment {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  static const Environment& real() {
    static const auto* const kReal = new Environment;  // outlives exit()
    return *kReal;
  }

  virtual ~Environment() = default;

  virtual Time now() const { return gpuidx::now(); }
  virtual Instant steady_now() const { return std::chrono::steady_clock::now(); }

  // Renews the time of the file's last change. False if that failed.
  virtual bool touch(const File& file) const { return futimens(file.descriptor(), nullptr) == 0; }

  virtual void sync(const File& file) const { file.sync(); }
  virtual void sync_directory(const std::string& path) const { gpuidx::sync_directory(path); }

  // For a new file, whose directory may be new too.
  void sync_name(const std::string& path) const {
    sync_directory(parent_of(path));
    sync_directory(parent_of(path) + "/..");
  }

  // Creates the file's directory if need be. A power cut leaves the old content or the new.
  void replace_durably(const std::string& path, std::string_view content) const {
    make_directories(parent_of(path));
    replace_file(path, content, 0600, [this](const File& draft) { sync(draft); });
    sync_name(path);
  }
};

}  // namespace gpuidx::spool
