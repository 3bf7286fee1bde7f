#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "spool/environment.h"

namespace gpuidx::test {

// Time that passes only when told to, and real files of which it knows what a power cut would
// leave. For one thread.
class FakeEnvironment : public spool::Environment {
 public:
  void pass(Time seconds) { elapsed_ += seconds; }

  Time now() const override { return start_ + elapsed_; }
  Instant steady_now() const override { return Instant(std::chrono::seconds(elapsed_)); }
  bool touch(const File& file) const override;
  void sync(const File& file) const override;
  void sync_directory(const std::string& path) const override;

  // Copies a spool as the worst power cut would leave it: all that was not synced is gone, while
  // every removal and every saved position has reached the disk.
  void copy_after_power_cut(const std::string& directory, const std::string& copy) const;

  // Runs before each sync, which it can fail by throwing.
  std::function<void()> before_sync = [] {};

 private:
  const Time start_ = gpuidx::now();
  Time elapsed_ = 0;
  mutable std::map<ino_t, uint64_t> synced_bytes_;
  mutable std::set<ino_t> synced_names_;
  mutable std::vector<File> kept_open_;  // so that no inode's number is used twice
};

}  // namespace gpuidx::test
