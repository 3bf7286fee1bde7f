#pragma once

#include <map>

#include "query/coverage.h"
#include "record/usage.h"
#include "store/editor.h"
#include "store/writer.h"

namespace gpuidx {

struct Incoming {
  Record record;
  std::string origin;  // "file:line"
};

// What the store has of a batch.
struct StoredPart {
  std::vector<Run> runs;
  std::vector<Run> allocations;
  std::map<std::pair<std::string, uint32_t>, std::vector<Usage>> usage;  // of runs without indices
  NameSet record_ids;                                                    // of other kinds
};

// The importer's questions to the store that it writes. They throw Error.
class StoreLookup {
 public:
  StoreLookup(const StoreOptions& store, Writer& writer, WarningSink warn, std::string switched_off)
      : store_(store),
        writer_(writer),
        warn_(std::move(warn)),
        switched_off_(std::move(switched_off)) {}

  // `allocations` are those among the batch.
  StoredPart part_of(const std::vector<Incoming>& batch, const std::vector<Run>& allocations);

  // Without the name of anyone who has been forgotten. Call part_of first.
  Record erased(Record record) const {
    return forgotten_ ? forgotten_->erased(std::move(record)) : std::move(record);
  }

  // Whether the plugin's own record of the run may still be in its spool.
  bool awaits_plugin(const Run& run);
  bool was_switched_off(const Run& run);

  // When the cluster's plugin has been switched off, up to now, oldest first.
  std::vector<Window> unrecorded_times(const std::string& cluster);

  // A series of censuses is overwritten as it grows, and is history all the same.
  bool extends_census(const Record& record);

  Reader& reader();

 private:
  void find_runs(const std::vector<const Run*>& runs, bool may_merge, StoredPart& stored);
  void find_allocations(const std::vector<const Run*>& runs, StoredPart& stored);
  void find_usage(const std::vector<const Run*>& runs, StoredPart& stored);
  void find_records(const std::vector<Incoming>& batch, StoredPart& stored);

  const StoreOptions& store_;
  Writer& writer_;
  WarningSink warn_;
  std::string switched_off_;
  std::unique_ptr<Reader> reader_;
  bool is_unreadable_ = false;
  std::optional<ForgottenPeople> forgotten_;
  std::optional<Coverage> coverage_;
  std::optional<std::map<std::string, Time>> census_seen_;  // by record id
  std::map<Kind, NameSet> all_ids_;                         // of kinds that are not about a job
};

// What a batch adds to the store.
struct BatchPlan {
  std::vector<Incoming> to_write;
  std::vector<Record> stored_with_indices;  // their GPU documents may be missing
  int64_t already_stored = 0;
  int64_t after_mark = 0;
};

// A first-hand run replaces a copy, copies are merged, and allocation records are joined to their
// runs. Throws Error if the store cannot be asked.
BatchPlan plan_batch(std::vector<Incoming> batch, StoreLookup& store);

}  // namespace gpuidx
