#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/settings.h"

namespace gpuidx {

// Where a store is and how to reach it.
struct StoreOptions {
  std::string location;  // a directory, or URLs with commas between them; may hold a password
  std::string socket;    // if set, readers ask `gpuidx serve` there in place of the store
  std::string credentials_file;
  bool needs_private_credentials = false;  // refuse that file if every user may read it
  std::string ca_file;
  std::string client_cert;
  std::string client_key;
  bool verify_tls = true;
  int timeout_seconds = 30;
  std::optional<uint64_t> keep_free;
  // A spool that feeds the store, and its bound. A directory store leaves it room.
  std::string spool;
  uint64_t spool_max = uint64_t{2} << 30;
  // Whether a new directory store is world-readable. One that exists keeps its permissions
  // unless this is set to false.
  std::optional<bool> world_readable;
  // While that is not known: a new one is closed until a writer comes with world_readable set.
  bool awaits_privacy = false;
  // A collector's own. A directory store names the files of that node's records after it.
  std::string node;

  bool is_directory() const { return location[0] == '/' || location[0] == '.'; }

  // The location without any password, for messages.
  std::string shown() const;

  SettingTable settings();
};

constexpr const char* kDefaultJobCompLog = "/var/log/slurm_jobcomp.log";

// What the plugin keeps under StateSaveLocation.
class StatePaths {
 public:
  explicit StatePaths(const std::string& state_save_location)
      : top_(state_save_location + "/gpuidx") {}

  const std::string& top() const { return top_; }
  std::string spool() const { return top_ + "/spool"; }
  std::string resized_jobs() const { return top_ + "/resized"; }

  // The store that these settings of slurm.conf mean.
  std::string store_for(const std::string& job_comp_loc, const std::string& job_comp_params) const;

 private:
  std::string top_;
};

}  // namespace gpuidx
