#include "import/importer.h"

#include <unistd.h>

#include "base/error.h"
#include "import/sacct_row.h"
#include "record/census.h"
#include "record/run_json.h"

namespace gpuidx {
namespace {

constexpr size_t kBatchRecords = 5000;
constexpr size_t kBatchBytes = size_t{8} << 20;
constexpr unsigned kLongestPause = 16;

bool is_copy(const Record& record) { return record.run && !record.run->is_first_hand(); }

// Tells an array task's run from all others without its own job id.
std::string task_key(Run run) {
  run.jobid = run.array_job_id.value_or(run.jobid);
  return fmt::format("{}t{}", make_run_id(run), run.array_task_id.value_or(0));
}

// Which of the batch's copies the store has, as run ids and task keys.
NameSet stored_keys(Reader& store, const std::vector<Record>& batch) {
  RunFilter by_id;
  RunFilter by_array;
  std::set<uint32_t> arrays;
  by_id.window = {kEndOfTime, 0};
  for (const Record& record : batch) {
    if (!record.run || !is_copy(record)) continue;
    const Run& run = *record.run;
    by_id.run_ids.insert(run.run_id);
    by_id.window = {std::min(by_id.window.from, run.start), std::max(by_id.window.to, run.end)};
    if (!run.array_job_id || !run.array_task_id) continue;
    by_id.run_ids.insert(task_key(run));
    if (lacks_own_jobid(run)) arrays.insert(*run.array_job_id);
  }
  by_array.window = by_id.window;
  for (const uint32_t id : arrays) by_array.jobs.push_back({id, {}, std::nullopt});
  NameSet keys;
  store.runs(by_id, Detail::kBrief, [&](const Run& run) { keys.insert(run.run_id); });
  if (arrays.empty()) return keys;
  store.runs(by_array, Detail::kBrief, [&](const Run& run) {
    if (run.array_task_id) keys.insert(task_key(run));
  });
  return keys;
}

}  // namespace

Importer::Importer(StoreOptions store, WarningSink warn)
    : store_(std::move(store)), warn_(std::move(warn)), writer_(open_writer(store_)) {}

void Importer::add(Record record, std::string origin) {
  if (describes_present(record.kind) && !extends_census(record)) {
    ++counts_.of_the_present;  // it would overwrite a newer one
  } else if (record.run && record.run->source == "stock" && record.run->state == "RESIZING") {
    stock_resizes_.push_back(std::move(*record.run));
  } else {
    enqueue(std::move(record), std::move(origin));
  }
}

// A series of censuses is overwritten as it grows, and is history all the same.
bool Importer::extends_census(const Record& record) {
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

void Importer::add_bad(const std::string& message) {
  ++counts_.bad;
  warn_(message);
}

void Importer::finish() {
  chain_stock_resizes(stock_resizes_);
  for (Run& run : stock_resizes_) {
    const std::string origin = "job " + job_label(run);
    enqueue(to_record(std::move(run)), origin);
  }
  stock_resizes_.clear();
  flush();
  writer_->make_searchable();
  if (!gpu_documents_problem_.empty()) {
    warn_(
        fmt::format("job records are stored, but not all GPU documents ({}); "
                    "gpuidx setup --rebuild makes them later",
                    gpu_documents_problem_));
  }
  if (without_own_jobid_ > 0) {
    warn_(
        fmt::format("{} array tasks came without JobIDRaw; if the plugin's own records of them "
                    "are imported later, they will count twice",
                    without_own_jobid_));
  }
}

void Importer::enqueue(Record record, std::string origin) {
  batch_bytes_ += record.json.size();
  batch_.push_back(std::move(record));
  origins_.push_back(std::move(origin));
  if (batch_.size() >= kBatchRecords || batch_bytes_ >= kBatchBytes) flush();
}

void Importer::flush() {
  if (std::any_of(batch_.begin(), batch_.end(), is_copy)) drop_known_runs();
  for (unsigned pause = 1; !batch_.empty(); pause *= 2) {
    write_batch();
    if (!batch_.empty() && pause > kLongestPause) {
      fail("the store keeps refusing {}: {}; run the import again later", origins_[0], refusal_);
    }
    if (!batch_.empty()) sleep(pause);
  }
  batch_bytes_ = 0;
}

Reader& Importer::reader() {
  if (reader_) return *reader_;
  const auto open_anew = [&] {
    reader_ = open_reader(store_, warn_);
    RunFilter nothing;
    nothing.window = {0, 0};
    reader_->runs(nothing, Detail::kBrief, [](const Run& /*run*/) {});
    coverage_.emplace(*reader_, NameSet());
  };
  try {
    open_anew();
  } catch (const Error&) {
    writer_->set_up(false);  // a store that does not exist yet cannot be read
    open_anew();
  }
  return *reader_;
}

void Importer::drop_known_runs() {
  writer_->make_searchable();
  NameSet known = stored_keys(reader(), batch_);
  for (const Record& record : batch_) {
    if (!record.run || is_copy(record)) continue;
    known.insert(record.id);
    if (record.run->array_task_id) known.insert(task_key(*record.run));
  }
  size_t kept = 0;
  for (size_t i = 0; i < batch_.size(); ++i) {
    if (const std::optional<Run>& run = batch_[i].run; run && is_copy(batch_[i])) {
      if ((run->array_task_id && known.count(task_key(*run)) != 0) ||
          !known.insert(run->run_id).second) {
        ++counts_.already_stored;
        continue;
      }
      // The plugin's own record may still be in its spool.
      const Coverage::Fate fate = coverage_->fate_of(run->cluster, run->end);
      if (fate == Coverage::kWaiting || fate == Coverage::kUnconfirmed) {
        ++counts_.after_mark;
        continue;
      }
    }
    std::swap(batch_[kept], batch_[i]);
    std::swap(origins_[kept++], origins_[i]);
  }
  batch_.resize(kept);
  origins_.resize(kept);
}

// Leaves in the batch what should be tried again.
void Importer::write_batch() {
  const std::vector<Outcome> outcomes =
      write_with_gpu_documents(*writer_, batch_, gpu_documents_problem_);
  std::vector<Record> written = std::exchange(batch_, {});
  Strings origins = std::exchange(origins_, {});

  for (size_t i = 0; i < written.size(); ++i) {
    Record& record = written[i];
    if (outcomes[i].verdict == Outcome::kRejected) {
      add_bad(fmt::format("{}: the store refused it: {}", origins[i], outcomes[i].reason));
    } else if (outcomes[i].verdict == Outcome::kRetry) {
      if (batch_.empty()) refusal_ = outcomes[i].reason;
      batch_.push_back(std::move(record));
      origins_.push_back(std::move(origins[i]));
    } else if (!record.run) {
      ++counts_.other_records;
    } else {
      ++counts_.runs;
      counts_.without_indices += is_copy(record) ? 1 : 0;
      without_own_jobid_ += lacks_own_jobid(*record.run) ? 1 : 0;
    }
  }
}

}  // namespace gpuidx
