#include "import/importer.h"

#include <unistd.h>

#include "base/error.h"
#include "import/copies.h"
#include "record/run_json.h"

namespace gpuidx {
namespace {

constexpr size_t kBatchRecords = 5000;
constexpr size_t kBatchBytes = size_t{8} << 20;
constexpr size_t kMaxBytesInDoubt = size_t{16} << 20;
constexpr Time kTrackingLookBack = 7 * kDay;
constexpr unsigned kLongestPause = 16;

}  // namespace

Importer::Importer(StoreOptions store, WarningSink warn, std::string switched_off)
    : store_(std::move(store)),
      warn_(std::move(warn)),
      writer_(open_writer(store_)),
      lookup_(store_, *writer_, warn_, std::move(switched_off)) {}

void Importer::add(Record record, std::string origin) {
  if (describes_present(record.kind) && !lookup_.extends_census(record)) {
    ++counts_.of_the_present;  // it would overwrite a newer one
  } else if (!record.run) {
    enqueue({std::move(record), std::move(origin)});
  } else if (record.run->source == "stock" && record.run->state == State::kResizing) {
    stock_resizes_.push_back(std::move(*record.run));
  } else {
    add_run({std::move(record), std::move(origin)});
  }
}

void Importer::add_bad(const std::string& message) {
  ++counts_.bad;
  warn_(message);
}

void Importer::finish() {
  chain_stock_resizes(stock_resizes_);
  for (Run& run : stock_resizes_) {
    const std::string origin = "job " + job_label(run);
    add_run({to_record(std::move(run)), origin});
  }
  stock_resizes_.clear();
  settle_doubts(SIZE_MAX);
  learn_tracking_from_store();
  settle_doubts(0);
  flush();
  writer_->make_searchable();
  if (!gpu_documents_problem_.empty()) {
    warn_(
        fmt::format("job records are stored, but not all GPU documents ({}); "
                    "gpuidx setup --rebuild makes them later",
                    gpu_documents_problem_));
  }
  for (const auto& [name, runs] : runs_by_uncounted_gres_) {
    warn_(fmt::format("gres/{:.40}, held by {}, is not counted: only gpu, shard and mps are GPUs",
                      name, counted(runs, "run")));
  }
  if (without_own_jobid_ > 0) {
    warn_(
        fmt::format("{} array tasks came without JobIDRaw; if the plugin's own records of them "
                    "are imported later, they will count twice",
                    without_own_jobid_));
  }
}

// Returns whether the run has changed.
bool Importer::read_admin_comment(Run& run, const std::string& origin) {
  const std::string comment = run.is_first_hand() ? "" : run.carried_text("admin_comment");
  if (comment.empty()) return false;
  // Comments are stored only where a site has asked for that, as it did of the stock plugin.
  if (run.source != "stock") run.drop_carried("admin_comment");
  try {
    const std::string measured = read_jobstats(comment);
    if (!measured.empty() && run.find_carried("jobstats") == nullptr) {
      run.carried.push_back({"jobstats", measured});
    }
  } catch (const Error& error) {
    warn_(fmt::format("{}: Jobstats' comment is left out: {}", origin, error.what()));
  }
  // A job's later runs inherit the word, and only a plugin that saw them end has renewed it.
  const std::pair word(run.jobid, std::string(gpus_word_of(comment)));
  if (word.second.empty()) return true;
  const bool is_inherited = words_of_earlier_runs_.count(word) != 0;
  if (run.state != State::kCompleted) words_of_earlier_runs_.insert(word);
  if (!is_inherited && !lookup_.was_switched_off(run)) run = with_indices_of_word(run, word.second);
  return true;
}

void Importer::add_run(Incoming incoming) {
  if (Run& run = incoming.record.run.value(); read_admin_comment(run, incoming.origin)) {
    incoming.record = to_record(std::move(run));
  }
  Run& run = incoming.record.run.value();
  tracking_.learn_from(run);
  if (!GpuTracking::is_in_doubt(run)) return enqueue(std::move(incoming));
  if (tracking_.settle(run)) return enqueue({to_record(std::move(run)), incoming.origin});
  bytes_in_doubt_ += incoming.record.json.size();
  in_doubt_.push_back(std::move(incoming));
  if (bytes_in_doubt_ > kMaxBytesInDoubt) settle_doubts(kMaxBytesInDoubt / 2);
}

// Of those that stay in doubt, the latest wait on, up to `keep` bytes.
void Importer::settle_doubts(size_t keep) {
  for (Incoming& incoming : std::exchange(in_doubt_, {})) {
    Run& run = incoming.record.run.value();
    const bool is_settled = tracking_.settle(run);
    if (!is_settled && bytes_in_doubt_ <= keep) {
      in_doubt_.push_back(std::move(incoming));
      continue;
    }
    bytes_in_doubt_ -= incoming.record.json.size();
    if (is_settled) incoming.record = to_record(std::move(run));
    enqueue(std::move(incoming));
  }
}

// One night's file may begin with jobs that had no GPUs.
void Importer::learn_tracking_from_store() {
  std::map<std::string, Time> earliest;
  for (const auto& [record, origin] : in_doubt_) {
    const Run& run = record.run.value();
    Time& start = earliest.try_emplace(run.cluster, run.start).first->second;
    start = std::min(start, run.start);
  }
  for (const auto& [cluster, start] : earliest) {
    const RunFilter before{{std::max<Time>(0, start - kTrackingLookBack), start}, {cluster}};
    lookup_.reader().runs(before, Detail::kWhole,
                          [&](const Run& run) { tracking_.learn_from(run); });
  }
}

void Importer::enqueue(Incoming incoming) {
  batch_bytes_ += incoming.record.json.size();
  batch_.push_back(std::move(incoming));
  if (batch_.size() >= kBatchRecords || batch_bytes_ >= kBatchBytes) flush();
}

void Importer::flush() {
  if (batch_.empty()) return;
  batch_bytes_ = 0;
  BatchPlan plan = plan_batch(std::exchange(batch_, {}), lookup_);
  counts_.already_stored += plan.already_stored;
  counts_.after_mark += plan.after_mark;
  // An import that was interrupted may have stored a run without them.
  add_gpu_documents(*writer_, plan.stored_with_indices, gpu_documents_problem_);
  std::vector<Incoming>& due = plan.to_write;
  for (Incoming& incoming : due) incoming.record = lookup_.erased(std::move(incoming.record));
  for (unsigned pause = 1; !due.empty(); pause *= 2) {
    const std::string reason = write(due);
    if (due.empty()) break;
    // Waiting helps with a busy server, but frees no disk.
    const bool is_full =
        store_.is_directory() || reason.find("cluster_block_exception") != reason.npos;
    if (is_full) fail("the store has no room for {}: {}", due[0].origin, reason);
    if (pause > kLongestPause) fail("the store keeps refusing {}: {}", due[0].origin, reason);
    if (pause == 1) warn_(fmt::format("the store puts off {}: {}; waiting", due[0].origin, reason));
    sleep(pause);
  }
}

// Leaves in `due` what should be tried again, and returns why the first of them should.
std::string Importer::write(std::vector<Incoming>& due) {
  std::vector<Incoming> sent = std::exchange(due, {});
  std::vector<Record> records;
  records.reserve(sent.size());
  for (Incoming& incoming : sent) records.push_back(std::move(incoming.record));
  const std::vector<Receipt> receipts =
      write_with_gpu_documents(*writer_, records, gpu_documents_problem_);
  std::string reason;
  for (size_t i = 0; i < records.size(); ++i) {
    const std::optional<Run>& run = records[i].run;
    if (receipts[i].verdict == Receipt::kRejected) {
      add_bad(fmt::format("{}: the store refused it: {}", sent[i].origin, receipts[i].reason));
    } else if (receipts[i].verdict == Receipt::kRetry) {
      if (due.empty()) reason = receipts[i].reason;
      due.push_back({std::move(records[i]), std::move(sent[i].origin)});
    } else if (!run) {
      ++counts_.other_records;
    } else {
      ++counts_.runs;
      counts_.without_indices += run->is_first_hand() || run->has_indices() ? 0 : 1;
      without_own_jobid_ += lacks_own_jobid(*run) ? 1 : 0;
      for (const std::string& name : uncounted_gres(*run)) ++runs_by_uncounted_gres_[name];
    }
  }
  return reason;
}

}  // namespace gpuidx
