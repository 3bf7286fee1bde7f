#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "node/best_effort.h"
#include "node/holds.h"
#include "node/settings.h"
#include "node/tracker.h"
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
    // By GPUs, exit codes and the failed task's GPUs.
    std::map<std::tuple<Indices, std::string, Indices>, Step> folds;
  };

  std::map<std::string, Tally> runs_;
};

struct StepLine {
  std::string run;  // the key of its job's hold
  Step step;        // without cluster and node
};

// Reads a line of the plugin's; see step_files.h. Throws Error.
StepLine parse_step_line(std::string_view line);

// Turns what spank_gpuidx.so leaves into records. Nothing here throws.
class StepRelay {
 public:
  using Send = std::function<void(const Record&)>;
  using Explain = std::function<void(Step&)>;

  // Sends the folds that an earlier collector left open.
  StepRelay(const NodeSettings& settings, Send send, Explain explain = nullptr);

  void advance(const Round& round);

 private:
  void list_devices(const std::vector<Placement>& placements);
  bool read_log(Time time);
  void take(std::string_view line, Time time);
  void save_folds() const;

  std::string cluster_;
  std::string node_;
  std::string directory_;
  std::string folds_path_;
  Send send_;
  Explain explain_;
  StepFolder folder_;
  std::optional<std::string> listed_devices_;
  FaultLog fault_{log_any, "cannot record steps", "recording steps again"};
  FaultLog damage_{log_any, "a step is not recorded", ""};
};

}  // namespace gpuidx::node
