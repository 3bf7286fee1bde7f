#include "import/store_lookup.h"

#include "base/error.h"
#include "import/copies.h"
#include "record/census.h"
#include "record/record.h"

namespace gpuidx {

StoredPart StoreLookup::part_of(const std::vector<Incoming>& batch,
                                const std::vector<Run>& allocations) {
  std::vector<const Run*> runs;
  std::vector<const Run*> second_hand;
  second_hand.reserve(allocations.size());
  for (const Run& seen : allocations) second_hand.push_back(&seen);
  for (const auto& [record, origin] : batch) {
    if (!record.run) continue;
    std::vector<const Run*>& list = record.run->is_first_hand() ? runs : second_hand;
    list.push_back(&*record.run);
  }
  runs.insert(runs.end(), second_hand.begin(), second_hand.end());
  // A search server takes no id twice, so a role that may only write can import our own records.
  const bool needs_answer = !second_hand.empty() || store_.is_directory();
  StoredPart stored;
  if (is_unreadable_ && !needs_answer) return stored;
  try {
    if (needs_answer) writer_.make_searchable();
    if (!forgotten_) forgotten_.emplace(reader());
    if (!runs.empty()) find_runs(runs, !second_hand.empty(), stored);
    if (!second_hand.empty()) find_allocations(second_hand, stored);
    find_usage(second_hand, stored);
    find_records(batch, stored);
  } catch (const Error&) {
    if (needs_answer) throw;
    is_unreadable_ = true;
  }
  return stored;
}

void StoreLookup::find_runs(const std::vector<const Run*>& runs, bool may_merge,
                            StoredPart& stored) {
  RunFilter by_id{kNoTime};
  std::set<uint32_t> arrays;
  NameSet tasks;
  for (const Run* run : runs) {
    by_id.run_ids.insert(run->run_id);
    by_id.window.widen(run->start, run->end);
    if (!run->array_job_id || !run->array_task_id || (run->is_first_hand() && !run->is_live()))
      continue;
    by_id.run_ids.insert(task_key(*run));
    if (!lacks_own_jobid(*run)) continue;
    arrays.insert(*run->array_job_id);
    tasks.insert(task_key(*run));
  }
  const Detail detail = may_merge ? Detail::kWhole : Detail::kBrief;
  reader().runs(by_id, detail, [&](const Run& run) { stored.runs.push_back(run); });
  if (arrays.empty()) return;
  RunFilter by_array{by_id.window};
  for (const uint32_t id : arrays) by_array.jobs.push_back({id, {}, std::nullopt});
  reader().runs(by_array, detail, [&](const Run& run) {
    if (run.array_task_id && by_id.run_ids.count(run.run_id) == 0 &&
        tasks.count(task_key(run)) != 0) {
      stored.runs.push_back(run);
    }
  });
}

void StoreLookup::find_allocations(const std::vector<const Run*>& runs, StoredPart& stored) {
  RecordFilter filter{kNoTime};
  bool knows_jobids = true;
  for (const Run* run : runs) {
    filter.window.widen(run->start, run->start);
    filter.jobids.insert(run->jobid);
    knows_jobids &= !lacks_own_jobid(*run);
  }
  if (!knows_jobids) filter.jobids.clear();
  reader().records(Kind::kAllocation, filter, [&](const json::Value& record) {
    stored.allocations.push_back(allocation_from_json(record));
    stored.record_ids.insert(json::text(record, "record_id"));
  });
}

void StoreLookup::find_usage(const std::vector<const Run*>& runs, StoredPart& stored) {
  RecordFilter filter{kNoTime};
  for (const Run* run : runs) {
    if (run->holds().empty() || run->has_indices()) continue;
    filter.window.widen(run->start, run->end);
    filter.jobids.insert(run->jobid);
  }
  if (filter.jobids.empty()) return;
  reader().records(Kind::kUsage, filter, [&](const json::Value& record) {
    Usage usage = usage_from_json(record);
    usage.util_timeline = {};
    stored.usage[{usage.cluster, usage.jobid}].push_back(std::move(usage));
  });
}

void StoreLookup::find_records(const std::vector<Incoming>& batch, StoredPart& stored) {
  const auto read_ids = [&](Kind kind, const RecordFilter& filter, NameSet& ids) {
    reader().records(kind, filter,
                     [&](const json::Value& each) { ids.insert(json::text(each, "record_id")); });
  };
  std::map<Kind, RecordFilter> of_jobs;
  for (const auto& [record, origin] : batch) {
    if (record.run || record.kind == Kind::kAllocation || describes_present(record.kind)) continue;
    const json::Document value = json::parse(record.json);
    if (const json::Value* jobid = json::find(value, "jobid");
        jobid != nullptr && jobid->IsUint()) {
      RecordFilter& filter = of_jobs.try_emplace(record.kind, RecordFilter{kNoTime}).first->second;
      filter.window.widen(record.time, record.time);
      filter.jobids.insert(jobid->GetUint());
      continue;
    }
    // These last until the next, so no window would narrow them.
    const auto [known, is_first] = all_ids_.try_emplace(record.kind);
    if (is_first) read_ids(record.kind, {}, known->second);
    if (known->second.count(record.id) != 0) stored.record_ids.insert(record.id);
  }
  for (const auto& [kind, filter] : of_jobs) read_ids(kind, filter, stored.record_ids);
}

bool StoreLookup::awaits_plugin(const Run& run) {
  const Coverage::Fate fate = coverage_.value().fate_of(run.cluster, run.end);
  return run.cluster != switched_off_ &&
         (fate == Coverage::kWaiting || fate == Coverage::kUnconfirmed);
}

bool StoreLookup::was_switched_off(const Run& run) {
  const std::vector<Window> times = unrecorded_times(run.cluster);
  return std::any_of(times.begin(), times.end(),
                     [&](const Window& time) { return time.touches(run.end, run.end); });
}

std::vector<Window> StoreLookup::unrecorded_times(const std::string& cluster) {
  reader();
  const DeliveryStatus* sender = coverage_.value().sender_of(cluster);
  if (sender == nullptr) return {};
  std::vector<Window> times = sender->not_recording;
  if (cluster == switched_off_) times.push_back({sender->delivered_through, kEndOfTime});
  return times;
}

bool StoreLookup::extends_census(const Record& record) {
  if (record.kind != Kind::kCensus) return false;
  if (!census_seen_) {
    census_seen_.emplace();
    reader().records(Kind::kCensus, {}, [&](const json::Value& stored) {
      (*census_seen_)[json::text(stored, "record_id")] = census_series_from_json(stored).seen;
    });
  }
  Time& known = (*census_seen_)[record.id];
  const Time seen = census_series_from_json(json::parse(record.json)).seen;
  return std::exchange(known, std::max(known, seen)) < seen;
}

Reader& StoreLookup::reader() {
  if (coverage_) return *reader_;
  const auto open_anew = [&] {
    reader_ = open_reader(store_, warn_);
    reader_->runs({{0, 0}}, Detail::kBrief, [](const Run& /*run*/) {});
    coverage_.emplace(*reader_, NameSet());
  };
  try {
    open_anew();
  } catch (const Error&) {
    writer_.set_up(false);  // a store that does not exist yet cannot be read
    open_anew();
  }
  return *reader_;
}

}  // namespace gpuidx
