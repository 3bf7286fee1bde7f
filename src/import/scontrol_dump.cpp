// Saved output of scontrol -d show job. It shows a job's indices only while it runs, and its end
// only afterwards, so the two come out as an allocation record and a run.

#include <map>
#include <set>

#include "base/host_list.h"
#include "cluster/gres_text.h"
#include "import/format_reader.h"
#include "import/key_values.h"
#include "import/sacct_times.h"
#include "record/allocation.h"

namespace gpuidx {
namespace {

constexpr std::string_view kNoJobs = "No jobs in the system";

// The others are those of a job that waits, runs or is being cleared away.
constexpr State kFinalStates[] = {State::kBootFail,    State::kCancelled, State::kCompleted,
                                  State::kDeadline,    State::kFailed,    State::kNodeFail,
                                  State::kOutOfMemory, State::kPreempted, State::kTimeout};

struct ShownJob {
  SacctCells cells;
  bool was_resized = false;
  std::optional<std::string_view> total_gres;
  std::vector<std::pair<std::string_view, std::string_view>> gres_by_nodes;
};

// What a user chose stands before UserId and after MinCPUsNode.
ShownJob read_shown_job(const KeyValues& fields) {
  const size_t owner = fields.find_once({"UserId", "GroupId"});
  ShownJob job;
  size_t at = 0;
  for (; at < owner && fields.key(at) != "JobName"; ++at) fields.add_cell(at, job.cells);
  if (at == owner) fail("the record has no JobName=");
  size_t after_name = owner;
  if (ends_with(fields.key(after_name - 1), "JobIdSet")) --after_name;
  if (fields.key(after_name - 1) == "SLUID") --after_name;  // from 26.05
  job.cells.add("jobname", std::string(fields.value(at, after_name)));
  std::string_view nodes;
  for (at = owner; fields.key(at) != "MinCPUsNode"; ++at) {
    if (at == fields.size()) fail("the record is cut short");
    const std::string_view key = fields.key(at);
    if (key == "ResizeTime") {
      job.was_resized = true;
      job.cells.add("start", std::string(fields.value(at)));  // of its last run
    }
    if (key != "StartTime" || !job.was_resized) fields.add_cell(at, job.cells);
    if (key == "JOB_GRES") job.total_gres = fields.value(at);
    if (key == "Nodes") nodes = fields.value(at);
    if (key == "GRES" || key == "GRES_IDX") job.gres_by_nodes.emplace_back(nodes, fields.value(at));
  }
  for (; at < fields.size() && fields.key(at) != "OverSubscribe"; ++at) {
    if (fields.key(at) == "Reservation") fields.add_cell(at, job.cells);
  }
  add_job_label(job.cells);
  return job;
}

// Whole GPUs. Nothing if there are shards or MPS, as the text does not tell their share of a GPU.
std::optional<GpuAllocation> whole_gpus(std::string_view gres) {
  GpuAllocation holds;
  for (GresItem& item : parse_gres(gres, kJobIndexListBytes)) {
    if (item.count == 0) continue;
    if (item.is_shared()) return std::nullopt;
    const auto count = static_cast<uint32_t>(item.count);
    const auto listed = static_cast<uint32_t>(item.indices.size());
    if (listed > 0) holds.push_back({"", "gpu", item.type, std::move(item.indices), 0, {}, 0});
    if (listed < count) holds.push_back({"", "gpu", item.type, {}, count - listed, {}, 0});
  }
  return holds;
}

// Slurm deals a job's indices on a node to its types in turn, whichever they really have.
void forget_mixed_types(GpuAllocation& holds, Run& run) {
  if (gpu_types(holds).size() < 2) return;
  run.note_incomplete("scontrol does not show which of its GPUs has which type");
  std::set<uint32_t> indices;
  uint32_t count = 0;
  for (const GpuHold& hold : holds) {
    indices.insert(hold.indices.begin(), hold.indices.end());
    count += hold.count;
  }
  holds.clear();
  if (!indices.empty()) holds.emplace_back().indices.assign(indices.begin(), indices.end());
  if (count > 0) holds.emplace_back().count = count;
}

// Whether it shows indices that can be believed; they are then the run's.
bool read_indices(const ShownJob& job, Run& run) {
  if (job.was_resized) return false;  // Slurm does not shift them when a job loses a node
  GpuAllocation all;
  uint64_t gpus = 0;
  for (const auto& [nodes, gres] : job.gres_by_nodes) {
    std::optional<GpuAllocation> holds = whole_gpus(gres);
    if (!holds) return false;
    if (holds->empty()) continue;
    forget_mixed_types(*holds, run);
    for (const std::string& node : expand_hosts(nodes)) {
      for (const GpuHold& hold : *holds) {
        gpus += all.emplace_back(hold).gpus();
        all.back().node = node;
        if (gpus > kMaxGpusPerRun) fail("the job has more than {} GPUs", kMaxGpusPerRun);
      }
    }
  }
  if (distinct_gpus(all).empty()) return false;
  std::stable_sort(all.begin(), all.end(),
                   [](const GpuHold& a, const GpuHold& b) { return natural_less(a.node, b.node); });
  run.gpu_alloc = std::move(all);
  return true;
}

SacctRow read_ended_job(const ShownJob& job) {
  SacctRow row = read_sacct_row(job.cells);
  Run& run = row.run;
  run.source = "scontrol";
  if (!row.has_started || read_indices(job, run)) return row;
  // Unlike TRES, this is there whatever accounting tracks.
  if (!run.gpu_alloc && job.total_gres) run.gpu_alloc = whole_gpus(*job.total_gres);
  return row;
}

// Two where the start is in the hour that repeats. Only the right one will find its run.
std::vector<Record> read_running_job(const ShownJob& job, const std::string& cluster) {
  Run seen;
  seen.source = "scontrol";
  seen.cluster = cluster;
  seen.jobid = job.cells.count("jobidraw").value_or(0);
  seen.array_job_id = job.cells.count("arrayjobid");
  seen.array_task_id = to_uint32(job.cells["arraytaskid"]);
  seen.nodes = job.cells["nodelist"];
  std::vector<Record> records;
  if (!read_indices(job, seen)) return records;
  for (const Time start : sacct_moments(job.cells["start"])) {
    seen.start = start;
    seen.end = start + sacct_duration(job.cells["elapsed"]).value_or(0);
    allocation_from_json(json::parse(records.emplace_back(to_allocation_record(seen)).json));
  }
  return records;
}

class ScontrolReader : public FormatReader {
 public:
  using FormatReader::FormatReader;

  void add_line(std::string_view line, size_t number) override {
    if (starts_with(line, "JobId=")) {
      end_record();
      if (line_ == 0) {
        out().sink.warn("a job can forge records of this dump through its name or comment", number);
      }
      line_ = number;
    } else if (record_.empty()) {
      return;
    }
    record_.append(line.substr(0, kMaxTextRecord - std::min(kMaxTextRecord, record_.size())));
    if (record_.size() < kMaxTextRecord) record_ += '\n';
  }

  void finish() override {
    end_record();
    for (const auto& [jobid, last] : jobs_) {
      if (!last.has_ended) out().sink.unfinished();
    }
  }

 private:
  // Dumps repeat a job for as long as Slurm knows it.
  struct LastShown {
    std::string start;
    bool has_indices = false;
    bool has_ended = false;
  };

  void end_record() {
    if (record_.empty()) return;
    const std::string text = std::exchange(record_, "");
    const std::string& cluster = out().default_cluster(line_);
    std::optional<SacctRow> row;
    std::vector<Record> allocations;
    try {
      const ShownJob job = read_shown_job(KeyValues(text));
      const RunState state(job.cells["state"]);
      if (state.name().empty()) fail("the record has no JobState=");
      LastShown& last = jobs_[job.cells.count("jobidraw").value_or(0)];
      if (last.start != job.cells["start"]) last = {std::string(job.cells["start"])};
      if (contains(kFinalStates, state) && !std::exchange(last.has_ended, true)) {
        row = read_ended_job(job);
      } else if ((state == State::kRunning || state == State::kSuspended) && !last.has_indices) {
        allocations = read_running_job(job, cluster);
        last.has_indices = !allocations.empty();
      }
    } catch (const Error& error) {
      return out().sink.bad(error.what(), line_);
    }
    if (row) out().add(std::move(*row), line_);
    for (Record& record : allocations) out().add(std::move(record), line_);
  }

  std::string record_;
  size_t line_ = 0;
  std::map<uint32_t, LastShown> jobs_;
};

}  // namespace

MaybeReader scontrol_reader(std::string_view line, const HistoryOutput& out) {
  const bool is_job = starts_with(line, "JobId=") && line.find(" JobName=") != line.npos &&
                      KeyValues(line).key(1) != "UserId";
  return is_job || trim(line) == kNoJobs ? std::make_unique<ScontrolReader>(out) : nullptr;
}

}  // namespace gpuidx
