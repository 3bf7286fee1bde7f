#pragma once

#include "node/log.h"
#include "node/settings.h"
#include "record/health.h"

namespace gpuidx::node {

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
