#pragma once

#include <cstdint>
#include <string>

#include "spool/environment.h"

namespace gpuidx::spool {

// A lasting count of records that are gone, as one small file for each cause, in a directory that
// several processes share.
class Losses {
 public:
  Losses(std::string directory, const Environment& environment)
      : directory_(std::move(directory)), environment_(environment) {}

  // For a loss with a name of its own, such as a damaged place. False if it was counted already.
  bool count_once(const std::string& name, uint64_t records) const;

  // For losses that only this process knows of; `name` must be its own.
  void add(const std::string& name, uint64_t records) const;

  struct Total {
    int64_t records = 0;
    Time latest = 0;
  };
  Total total() const;

  void clear() const;

 private:
  Total read(const std::string& name) const;

  std::string directory_;
  const Environment& environment_;
};

}  // namespace gpuidx::spool
