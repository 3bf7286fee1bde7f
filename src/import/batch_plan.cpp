#include <deque>
#include <unordered_map>

#include "import/copies.h"
#include "import/store_lookup.h"
#include "record/record.h"
#include "record/run_json.h"

namespace gpuidx {
namespace {

class Planner {
 public:
  Planner(StoredPart stored, StoreLookup& store)
      : store_(store), record_ids_(std::move(stored.record_ids)), usage_(std::move(stored.usage)) {
    for (Run& run : stored.runs) {
      known_.emplace_back().best.record.run = std::move(run);
      enter(known_.back());
    }
  }

  void add_first_hand(Incoming incoming) {
    const auto found = by_key_.find(incoming.record.id);
    Known& known = found != by_key_.end() ? *found->second : known_.emplace_back();
    if (found != by_key_.end() && known.is_final()) return skip(known);
    known = {std::move(incoming), true};
    enter(known);
  }

  void add_copy(Incoming incoming) {
    const Run& copy = incoming.record.run.value();
    Known* known = find(copy);
    if (known == nullptr && store_.awaits_plugin(copy)) {
      ++plan_.after_mark;
    } else if (known == nullptr) {
      enter(known_.emplace_back(Known{std::move(incoming), true}));
      join_usage(known_.back());
    } else if (known->is_final()) {
      ++plan_.already_stored;
    } else {
      const bool was_due = known->is_due;
      improve(*known, merge_copies(known->run(), copy), incoming.origin);
      join_usage(*known);
      if (was_due || !known->is_due) skip(*known);
    }
  }

  // Whether its run has indices now, so that the record need not be kept.
  bool join(const Run& seen) {
    Known* known = find(seen);
    if (known == nullptr) return false;
    if (known->run().is_first_hand()) return true;
    improve(*known, with_allocation(known->run(), seen), "job " + job_label(seen));
    return known->run().has_indices();
  }

  void add_other(Incoming incoming) {
    if (describes_present(incoming.record.kind) || record_ids_.insert(incoming.record.id).second) {
      others_.push_back(std::move(incoming));
    } else {
      ++plan_.already_stored;
    }
  }

  BatchPlan finish() {
    for (Known& known : known_) {
      if (known.is_due) {
        plan_.to_write.push_back(std::move(known.best));
      } else if (known.was_offered && known.run().has_indices()) {
        plan_.stored_with_indices.push_back(std::move(known.best.record));
      }
    }
    std::move(others_.begin(), others_.end(), std::back_inserter(plan_.to_write));
    return std::move(plan_);
  }

 private:
  // A run as the store has it, or is to have it.
  struct Known {
    Incoming best;
    bool is_due = false;
    bool was_offered = false;

    const Run& run() const { return best.record.run.value(); }
    // No import may bring a forgotten name back.
    bool is_final() const { return run().is_first_hand() || run().is_forgotten(); }
  };

  void join_usage(Known& known) {
    const Run& run = known.run();
    const auto records = usage_.find({run.cluster, run.jobid});
    if (records == usage_.end() || lacks_own_jobid(run)) return;
    improve(known, with_indices_of_usage(run, records->second), "job " + job_label(run));
  }

  void enter(Known& known) {
    by_key_[known.run().run_id] = &known;
    if (!known.run().array_task_id) return;
    Known*& task = by_key_[task_key(known.run())];
    if (task == nullptr || known.run().is_first_hand()) task = &known;
  }

  Known* find(const Run& run) {
    auto found = run.array_task_id ? by_key_.find(task_key(run)) : by_key_.end();
    if (found == by_key_.end()) found = by_key_.find(run.run_id);
    return found != by_key_.end() ? found->second : nullptr;
  }

  void skip(Known& known) {
    ++plan_.already_stored;
    known.was_offered = true;
  }

  static void improve(Known& known, Run run, const std::string& origin) {
    if (run_facts_json(run) == run_facts_json(known.run())) return;
    known = {{to_record(std::move(run)), origin}, true};
  }

  StoreLookup& store_;
  NameSet record_ids_;
  decltype(StoredPart::usage) usage_;
  std::deque<Known> known_;
  std::unordered_map<std::string, Known*> by_key_;  // run ids and task keys
  std::vector<Incoming> others_;
  BatchPlan plan_;
};

}  // namespace

BatchPlan plan_batch(std::vector<Incoming> batch, StoreLookup& store) {
  std::vector<Run> allocations;
  for (const auto& [record, origin] : batch) {
    if (record.kind != Kind::kAllocation) continue;
    allocations.push_back(allocation_from_json(json::parse(record.json)));
  }
  StoredPart stored = store.part_of(batch, allocations);
  const std::vector<Run> waiting = std::move(stored.allocations);
  Planner planner(std::move(stored), store);

  std::vector<Incoming*> copies;
  std::vector<Incoming*> others;
  for (Incoming& incoming : batch) {
    const std::optional<Run>& run = incoming.record.run;
    if (run && run->is_first_hand()) {
      planner.add_first_hand(std::move(incoming));
    } else if (run) {
      copies.push_back(&incoming);
    } else {
      others.push_back(&incoming);
    }
  }
  for (Incoming* copy : copies) planner.add_copy(std::move(*copy));
  for (const Run& seen : waiting) planner.join(seen);
  auto seen = allocations.begin();
  for (Incoming* other : others) {
    if (other->record.kind == Kind::kAllocation && planner.join(*seen++)) continue;
    planner.add_other(std::move(*other));
  }
  return planner.finish();
}

}  // namespace gpuidx
