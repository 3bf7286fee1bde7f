#pragma once

#include <chrono>
#include <future>
#include <map>
#include <memory>
#include <vector>

#include "delivery/delivery.h"
#include "node/best_effort.h"
#include "node/settings.h"
#include "record/card.h"
#include "record/health.h"
#include "record/usage.h"

namespace gpuidx::node {

// Where the node's records go. Nothing here waits for the store, or throws once constructed.
class Outbox {
 public:
  // Sends the stretches that an earlier collector left open.
  explicit Outbox(const NodeSettings& settings);

  void send(const Record& record) {
    delivery_.append(record.json);
    delivery_.wake();
  }

  // Sends a record if the card is not the one last seen behind its GPU, or its driver is not.
  void note(const Card& card);

  // Saves the open stretches against a crash, and shows them and the report to readers if the
  // store is up.
  void publish(const std::vector<Usage>& open, const CollectorReport& report);

  // Closes them for good, and gives the store a moment to take them.
  void finish(const std::vector<Usage>& open, const CollectorReport& report);

 private:
  struct DirectLine;

  // Past the spool, for records that would be stale after an outage. They are dropped if this
  // write fails, or if the last one outlasts `patience`.
  void write_directly(std::vector<Record> records, std::chrono::seconds patience);

  std::string open_path_;
  std::string cards_path_;
  StoreOptions store_;
  Delivery delivery_;
  std::shared_ptr<DirectLine> direct_;
  std::future<void> written_;
  std::map<uint32_t, Card> cards_;  // by IDX
  bool has_saved_stretches_ = true;
};

// The collector's report on this machine: one copy for `gpuidx health --local`, and one that
// outlasts a reboot, for the next collector.
class ReportFiles {
 public:
  explicit ReportFiles(const NodeSettings& settings);

  // A report of this process, with what the last one knew of the cards.
  CollectorReport resume(const NodeSettings& settings) const;

  // Never throws.
  void save(const CollectorReport& report);

 private:
  std::string local_path_;
  std::string lasting_path_;
  FaultLog fault_{log_any, "cannot save the cards' health", "saving the cards' health again"};
};

}  // namespace gpuidx::node
