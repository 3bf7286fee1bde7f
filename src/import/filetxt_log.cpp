// The log of jobcomp/filetxt: a line for each run, with its keys in a fixed order.

#include "import/copies.h"
#include "import/format_reader.h"
#include "import/key_values.h"

namespace gpuidx {
namespace {

// Before 24.05.2, Slurm cuts a record to this length. The next then follows on the same line.
constexpr size_t kCutRecordBytes = 1023;

constexpr std::string_view kKeysAfterTimes[] = {
    "NodeList",        "NodeCnt", "ProcCnt", "WorkDir", "ReservationName", "Tres",
    "Account",         "QOS",     "WcKey",   "Cluster", "SubmitTime",      "EligibleTime",
    "DerivedExitCode", "ExitCode"};

// Their values may go on after a space, or say nothing without the next.
constexpr std::string_view kKeysThatCannotEnd[] = {"WorkDir", "WcKey", "ArrayJobId", "HetJobId",
                                                   "PackJobId"};

bool starts_record(std::string_view text) {
  return starts_with(text, "JobId=") && KeyValues(text).key(1) == "UserId";
}

// Only the values of the first `known` keys are read.
SacctRow read_filetxt_record(std::string_view text, size_t known = SIZE_MAX) {
  // Between these stretches stand the name, the directory and the WCKey, which may hold anything.
  const KeyValues fields(text);
  const size_t name = fields.find_once({"JobId", "UserId", "GroupId", "Name"}) + 3;
  const size_t state = fields.find_once({"JobState", "Partition", "TimeLimit", "StartTime",
                                         "EndTime", "NodeList", "NodeCnt", "ProcCnt", "WorkDir"});
  const size_t directory = state + 8;
  const bool is_old = text.find(" Tres=") == text.npos;  // before 20.11
  const size_t reservation =
      fields.find_once({"ReservationName", is_old ? "Gres" : "Tres", "Account", "QOS", "WcKey"});
  const size_t wckey = reservation + 4;
  const size_t cluster = fields.find_once({"Cluster", "SubmitTime", "EligibleTime"});
  const size_t last = fields.find_once({"DerivedExitCode", "ExitCode"}) + 1;
  if (name != 3 || reservation <= directory || cluster <= wckey || last < cluster) {
    fail("its keys are not in the order of jobcomp/filetxt");
  }

  SacctCells cells;
  cells.add("jobname", std::string(fields.value(name, state)));
  cells.add("workdir", std::string(fields.value(directory, reservation)));
  cells.add("wckey", std::string(fields.value(wckey, cluster)));
  // Only the base state is written.
  cells.add("state",
            std::string(fields.value(state) == "PENDING" ? "REQUEUED" : fields.value(state)));
  for (const auto& [from, to] : {std::pair<size_t, size_t>(0, name),
                                 {state + 1, directory},
                                 {reservation, wckey},
                                 {cluster, last + 1}}) {
    for (size_t at = from; at < std::min(to, known); ++at) fields.add_cell(at, cells);
  }
  add_job_label(cells);

  SacctRow row = read_sacct_row(cells);
  Run& run = row.run;
  run.source = "filetxt";
  if (!row.has_started) return row;
  const std::string_view request = fields.value(reservation + 1);
  if (is_old) run.carried.push_back({"gres_req", json::quote(request)});
  run.gpu_alloc = is_old ? allocation_from_gres(request) : allocation_from_tres(request);
  if (run.gpu_alloc) run.note_incomplete(std::string(kGpusAsRequested));
  return row;
}

// It is filled up with the keys that it has lost, so that it passes the same checks.
SacctRow read_cut_filetxt_record(std::string_view cut) {
  cut = cut.substr(0, cut.rfind(' '));
  const KeyValues fields(cut);
  size_t known = fields.size();
  if (contains(kKeysThatCannotEnd, fields.key(known - 1))) {
    cut = cut.substr(0, fields.key(--known).data() - cut.data());
  }
  size_t at = 0;
  while (at < known && fields.key(at) != "EndTime") ++at;
  if (at == known) fail("Slurm cut the record short before its EndTime; import sacct's output");
  std::string text(cut);
  for (const std::string_view key : kKeysAfterTimes) {
    while (at < known && (fields.key(at) == "Gres" ? "Tres" : fields.key(at)) != key) ++at;
    if (at == known) text += fmt::format(" {}=", key);
  }
  return read_filetxt_record(text, known);
}

class FiletxtReader : public FormatReader {
 public:
  using FormatReader::FormatReader;

  // A name or a directory may have line breaks.
  void add_line(std::string_view line, size_t number) override {
    if (starts_with(line, "JobId=") || record_.size() + line.size() > kMaxTextRecord) finish();
    if (record_.empty() && trim(line).empty()) return;
    if (line_ == 0) {
      out().sink.warn("a job can forge lines of this log through its name; sacct is safer", number);
    }
    if (record_.empty()) line_ = number;
    while (record_.size() <= kCutRecordBytes && record_.size() + line.size() > kCutRecordBytes) {
      const size_t rest = kCutRecordBytes - record_.size();
      if (!starts_record(line.substr(rest, kCutRecordBytes))) break;
      record_.append(line.substr(0, rest)).append("\n");
      finish();
      line.remove_prefix(rest);
      line_ = number;
    }
    record_.append(line.substr(0, kMaxTextRecord)).append("\n");
    if (line.find(" DerivedExitCode=") != line.npos) finish();
  }

  void finish() override {
    if (record_.empty()) return;
    const std::string text = std::exchange(record_, "");
    out().read(line_, [&] {
      const std::string_view bytes = std::string_view(text).substr(0, text.size() - 1);
      const bool is_cut = bytes.size() == kCutRecordBytes;
      SacctRow row = is_cut ? read_cut_filetxt_record(bytes) : read_filetxt_record(text);
      if (is_cut && row.run.cluster.empty()) row.run.cluster = cluster_;
      if (row.content == SacctRow::kRun) cluster_ = row.run.cluster;
      out().add(std::move(row));
    });
  }

  bool misses_cuts() const override { return true; }

 private:
  std::string record_;
  size_t line_ = 0;
  std::string cluster_;  // of the record before, for one that is cut before its own
};

}  // namespace

MaybeReader filetxt_reader(std::string_view line, HistoryOutput& out) {
  return starts_record(line) ? std::make_unique<FiletxtReader>(out) : nullptr;
}

}  // namespace gpuidx
