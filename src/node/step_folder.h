#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "node/holds.h"
#include "record/step.h"

namespace gpuidx::node {

// Keeps a job of very many steps from making as many records. Does no I/O.
class StepFolder {
 public:
  // For each run on this node, so many steps that succeed and so many that fail stay apart.
  static constexpr uint32_t kApart = 200;
  static constexpr Time kLongestFold = kHour;

  // False if the step is to have a record of its own. `run` is the key of its job's hold.
  bool absorb(const std::string& run, const Step& step, Time time);

  // Takes out the folds that are old enough, or whose job is no longer among `holds`.
  std::vector<Step> close(const std::vector<Hold>& holds, Time time);

  std::vector<Step> open_folds() const;

 private:
  struct Tally {
    uint32_t succeeded = 0;
    uint32_t failed = 0;
    Time folding_since = 0;
    // By GPUs, exit code and the failed task's GPUs.
    std::map<std::tuple<Indices, std::string, Indices>, Step> folds;
  };

  std::map<std::string, Tally> runs_;
};

}  // namespace gpuidx::node
