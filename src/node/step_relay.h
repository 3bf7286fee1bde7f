#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "node/log.h"
#include "node/settings.h"
#include "node/step_folder.h"
#include "node/tracker.h"

namespace gpuidx::node {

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

  // Sends the folds that an earlier collector left open.
  StepRelay(const NodeSettings& settings, Send send);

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
  StepFolder folder_;
  std::optional<std::string> listed_devices_;
  FaultLog fault_{log_any, "cannot record steps", "recording steps again"};
  FaultLog damage_{log_any, "a step is not recorded", ""};
};

}  // namespace gpuidx::node
