#pragma once

#include <map>
#include <string>

#include "node/holds.h"
#include "node/outbox.h"
#include "node/poller.h"
#include "node/settings.h"
#include "node/slurmd_listing.h"
#include "node/tracker.h"

namespace gpuidx::node {

// The daemon, less its clock and its signals.
class Collector {
 public:
  Collector(const NodeSettings& settings, Devices cards);

  void run_round(Time time);
  void finish();

 private:
  void find_users(Round& round);
  void report_cards(const Round& round);
  void report_map(const Round& round);
  // Logs the text if it is news on its subject. An empty one clears the subject.
  void tell(const std::string& subject, const std::string& text);

  NodeSettings settings_;
  Poller poller_;
  SlurmdListing listing_;
  HoldBook book_;
  Tracker tracker_;
  Outbox outbox_;
  Round round_;
  Time published_at_ = 0;
  std::map<uint32_t, std::optional<uint32_t>> job_by_pid_;
  std::map<std::string, std::string> told_;
};

}  // namespace gpuidx::node
