#include "import/copies.h"
#include "import/gpu_tracking.h"
#include "import/history_parser.h"
#include "record/run_json.h"

namespace gpuidx::test {
namespace {

// `head` picks the reader, so that the fuzzer's time goes into that one.
void parse_history(std::string_view head, std::string_view input, const Strings& columns = {}) {
  std::optional<Run> merged;
  HistorySink sink;
  sink.record = [&](Record record, size_t /*line*/) {
    if (!record.run) return;
    GpuTracking::is_in_doubt(*record.run);
    merged = merged ? merge_copies(*merged, *record.run) : *record.run;
  };
  sink.bad = sink.warn = [](const std::string& /*reason*/, size_t /*line*/) {};
  sink.unfinished = [] {};
  HistoryParser parser("lab", sink, columns);
  for (const std::string_view line : split(head, '\n')) parser.add_line(line);
  const size_t end = input.rfind('\n') + 1;
  for (const std::string_view line : split(input.substr(0, end), '\n')) parser.add_line(line);
  parser.finish(input.substr(end));
}

}  // namespace

void fuzz_history(std::string_view input) { parse_history("", input); }

void fuzz_sacct_json(std::string_view input) { parse_history("{\n\"jobs\":[", input); }

void fuzz_sacct_aligned(std::string_view input) {
  parse_history("JobID   State Start End\n------- ----- ----- ---", input);
}

void fuzz_sacct_headerless(std::string_view input) {
  parse_history("", input, {"JobID", "JobName", "State", "Start", "End", "NodeList", "AllocTRES"});
}

void fuzz_xdmod(std::string_view input) {
  parse_history("1|1||||||||1|2026-03-02T07:55:00||||0:0|0:0||||||||||", input);
}

void fuzz_admin_comment(std::string_view input) {
  Run run;
  run.nodes = "n[1-2]";
  run.gpu_alloc = allocation_from_tres("gres/gpu=3");
  with_indices_of_word(run, gpus_word_of(input));
  if (const std::string gpus = read_jobstats(input); !gpus.empty())
    run.carried.push_back({"jobstats", gpus});
  jobstats_of(run);
}

void fuzz_filetxt(std::string_view input) { parse_history("JobId=1 UserId=a(1)", input); }

void fuzz_scontrol(std::string_view input) { parse_history("No jobs in the system", input); }

}  // namespace gpuidx::test
