#pragma once

#include <chrono>
#include <future>
#include <string>

#include "base/fault_log.h"
#include "node/card_mapping.h"
#include "node/settings.h"

namespace gpuidx::node {

// Keeps up with slurmd's list of GPUs, asking again when slurmd restarts or gres.conf changes.
class SlurmdListing {
 public:
  explicit SlurmdListing(const NodeSettings& settings);

  // Empty while it is unknown. Waits no longer than `patience` for slurmd.
  const Listing& current(Time time, std::chrono::seconds patience);

 private:
  void ask(Time time);
  void accept(const std::string& output);
  std::optional<Listing> first_listing() const;

  std::string node_;
  std::string pid_file_;
  std::string gres_conf_;
  std::string saved_path_;
  bool is_given_;
  FaultLog fault_;

  Listing listing_;
  std::future<std::string> answer_;
  std::string slurmd_version_;  // of the pid file and of gres.conf, when last asked
  std::string gres_version_;
  Time asked_at_ = 0;
};

}  // namespace gpuidx::node
