#pragma once

#include <cstdlib>

#include "import/history_parser.h"
#include "record/record.h"
#include "support/check.h"

namespace gpuidx::test {

// All that a file gives. Its last line counts as ended by a line break, unless `may_be_cut`.
struct ParsedHistory {
  std::vector<Run> runs;
  std::vector<Run> allocations;
  Strings others;  // their JSON
  Strings lines;   // each run in brief, each bad line, and each unfinished job
  Strings warnings;

  explicit ParsedHistory(std::string_view text, const char* zone = "UTC0",
                         const std::string& cluster = "lab", const Strings& columns = {},
                         bool may_be_cut = false) {
    setenv("TZ", zone, 1);
    tzset();
    HistorySink sink;
    sink.record = [&](const Record& record, size_t /*line*/) { add(record); };
    sink.bad = [&](const std::string& reason, size_t line) {
      lines.push_back(fmt::format("{}: {}", line, reason));
    };
    sink.unfinished = [&] { lines.emplace_back("unfinished"); };
    sink.warn = [&](const std::string& doubt, size_t line) {
      warnings.push_back(fmt::format("{}: {}", line, doubt));
    };
    HistoryParser parser(cluster, sink, columns);
    std::vector<std::string_view> pieces = split(text, '\n');
    std::string_view rest;
    if (may_be_cut && !pieces.empty()) {
      rest = pieces.back();
      pieces.pop_back();
    }
    for (const std::string_view line : pieces) parser.add_line(line);
    parser.finish(rest);
  }

 private:
  void add(const Record& record) {
    if (record.kind == Kind::kAllocation) {
      allocations.push_back(allocation_from_json(json::parse(record.json)));
    } else if (!record.run) {
      others.push_back(record.json);
    } else {
      const Run& run = runs.emplace_back(*record.run);
      lines.push_back(fmt::format("{} {} {} {} {}", run.run_id, job_label(run), run.state.name(),
                                  run.job_name, run.gpu_alloc ? gpu_tres(run.holds()) : "?"));
    }
  }
};

}  // namespace gpuidx::test
