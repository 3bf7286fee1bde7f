#pragma once

#include "analysis/watchdog.h"
#include "query/usage_records.h"

namespace gpuidx::cli {

struct WatchdogSetup {
  SiteConfig site;
  watchdog::Policy policy;
  // That of an ordinary user, on their own jobs. They cannot write to the site's store, and what
  // they record must not count as the site's warning.
  bool is_trial = false;
  StoreOptions action_store = {};
  std::string mail_command = {};
  std::string mail_template = {};
};

// The running jobs at one moment, and what is to be done about them. Throws Error.
struct WatchdogLook {
  explicit WatchdogLook(const WatchdogSetup& setup);
  WatchdogLook(const WatchdogLook&) = delete;
  WatchdogLook& operator=(const WatchdogLook&) = delete;
  ~WatchdogLook() = default;

  MeasuredRuns found;
  std::vector<watchdog::Job> jobs;
  std::vector<watchdog::Decision> decisions;
  std::map<uint32_t, std::string> mail_users;
  bool is_whole = true;  // or else a sick card or an earlier warning may be hidden
};

// Mails and cancels as the look has decided. A decision that is not carried out becomes one to
// leave the job, with the reason. Returns false, after a warning, if anything failed.
bool carry_out(const WatchdogSetup& setup, WatchdogLook& look);

}  // namespace gpuidx::cli
