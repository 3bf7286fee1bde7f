#pragma once

#include <chrono>
#include <string>

#include "base/file.h"
#include "base/utc.h"

namespace gpuidx::spool {

// The clocks, and the calls that decide what outlives a power cut. Tests put their own in place.
class Environment {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  static const Environment& real();

  virtual ~Environment() = default;

  virtual Time now() const { return gpuidx::now(); }
  virtual Instant steady_now() const { return std::chrono::steady_clock::now(); }

  // Renews the time of the file's last change. False if that failed.
  virtual bool touch(const File& file) const;

  virtual void sync(const File& file) const { file.sync(); }
  virtual void sync_directory(const std::string& path) const { gpuidx::sync_directory(path); }

  // For a new file, whose directory may be new too.
  void sync_name(const std::string& path) const;

  // Creates the file's directory if need be. A power cut leaves the old content or the new.
  void replace_durably(const std::string& path, std::string_view content) const;
};

}  // namespace gpuidx::spool
