// Saved output of scontrol -d show job.

#include "import/key_values.h"
#include "import/shown_jobs.h"

namespace gpuidx {
namespace {

constexpr std::string_view kNoJobs = "No jobs in the system";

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
  if (job.cells["state"].empty()) fail("the record has no JobState=");
  add_job_label(job.cells);
  return job;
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
    jobs_.finish();
  }

 private:
  void end_record() {
    if (record_.empty()) return;
    const std::string text = std::exchange(record_, "");
    out().read(line_, [&] { jobs_.add(read_shown_job(KeyValues(text))); });
  }

  std::string record_;
  size_t line_ = 0;
  ShownJobs jobs_{out()};
};

}  // namespace

MaybeReader scontrol_reader(std::string_view line, HistoryOutput& out) {
  const bool is_job = starts_with(line, "JobId=") && line.find(" JobName=") != line.npos &&
                      KeyValues(line).key(1) != "UserId";
  return is_job || trim(line) == kNoJobs ? std::make_unique<ScontrolReader>(out) : nullptr;
}

}  // namespace gpuidx
