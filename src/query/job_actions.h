#pragma once

#include <map>

#include "record/action.h"
#include "store/reader.h"
#include "store/writer.h"

namespace gpuidx {

// The watchdog's warnings and cancellations from some time on, or of these runs: by run id, and
// oldest first.
using JobActions = std::map<std::string, std::vector<Action>>;
JobActions read_job_actions(Reader& store, Time since);
JobActions read_job_actions(Reader& store, const std::vector<Run>& runs);

// Records an action before it is taken, and again once it has been. The first record is also a
// claim: of the watchdogs that try at once, on whatever hosts, only one goes ahead. Every failure
// of the store is an Error, and so is a record that cannot be read.
class ActionLog {
 public:
  explicit ActionLog(const StoreOptions& store);

  // False if another is at it, or the run now has more than the `known` actions. Otherwise take the
  // action, and then call finish or abandon.
  bool begin(const Action& action, const Run& run, size_t known);
  void finish(std::vector<Action> taken);
  void abandon(const std::string& reason);

 private:
  std::unique_ptr<Reader> reader_;
  std::unique_ptr<Writer> writer_;
  Action attempt_;
};

}  // namespace gpuidx
