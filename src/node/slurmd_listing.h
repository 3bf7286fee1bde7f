#pragma once

#include <chrono>
#include <future>
#include <string>

#include "base/fault_log.h"
#include "node/card_mapping.h"
#include "node/processes.h"
#include "node/settings.h"

namespace gpuidx::node {

// Keeps up with slurmd's list of GPUs, asking again when slurmd restarts or gres.conf changes.
class SlurmdListing {
 public:
  explicit SlurmdListing(const NodeSettings& settings);

  // Empty while it is unknown. Waits no longer than `patience` for slurmd.
  const Listing& current(Time time, std::chrono::seconds patience);

 private:
  void ask_if_due(Time time);
  void accept(const std::string& output);
  std::optional<Listing> first_listing() const;

  std::string node_;
  std::string slurm_conf_;
  std::string state_directory_;
  SlurmdWatch slurmd_;
  bool is_given_;
  FaultLog fault_;

  Listing listing_;
  std::future<std::string> answer_;
  std::string slurmd_start_;  // these two as when last asked
  std::string gres_version_;
  Time asked_at_ = 0;
};

}  // namespace gpuidx::node
