#pragma once

#include <map>
#include <string>

#include "node/best_effort.h"
#include "node/device.h"
#include "node/health_watch.h"
#include "node/holds.h"
#include "node/outbox.h"
#include "node/poller.h"
#include "node/settings.h"
#include "node/slurmd_listing.h"
#include "node/step_relay.h"
#include "node/tracker.h"
#include "node/workers.h"

namespace gpuidx::node {

// The daemon, less its clock and its signals.
class Collector {
 public:
  // `cards` are those that the search has found so far.
  Collector(const NodeSettings& settings, CardSearch search, Devices cards);

  void run_round(Time time);
  void finish();

 private:
  void add_logged_xids();
  void keep_for_later(const LoggedXid& xid);
  void find_users();
  void take_exits();
  bool may_be_reset(uint32_t index) const;
  void choose_cards_to_let_go();
  void report_cards(const std::vector<Observation>& before);
  void report_placements();

  NodeSettings settings_;
  CardSearch search_;
  Poller poller_;
  SlurmdListing listing_;
  HoldBook book_;
  Tracker tracker_;
  ReportFiles report_files_;
  HealthWatch health_;
  Outbox outbox_;
  ProcessExits exits_;
  Workers workers_;
  StepRelay steps_{settings_, [this](const Record& record) { outbox_.send(record); },
                   [this](Step& step) {
                     take_exits();  // it may have ended during this round
                     workers_.explain(step);
                   }};
  KernelLog kernel_log_{settings_.sysfs + "/../dev/kmsg"};
  std::map<size_t, XidMerger> xid_mergers_;  // by the card's position
  std::vector<LoggedXid> earlier_xids_;      // that wait until the cards have their IDX
  Round round_;
  Time published_at_ = 0;
  std::map<size_t, Time> read_at_;  // by the card's position
  std::map<uint32_t, std::optional<uint32_t>> job_by_pid_;
  FaultLog holds_fault_{log_any, "cannot tell who holds the GPUs", "the GPUs' holders are known"};
  std::map<std::string, FaultLog> card_faults_;      // by the card's name
  std::map<uint32_t, std::string> placement_texts_;  // as last logged, by IDX
};

}  // namespace gpuidx::node
