#include "analysis/health/findings.h"

namespace gpuidx::test {

void fuzz_collector_report(std::string_view input) {
  const CollectorReport report = collector_report_from_json(json::parse(input));
  to_record(report);
  health::assess({{}, report.open, {report}, {}}, report.seen);
}

}  // namespace gpuidx::test
