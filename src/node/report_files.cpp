#include "node/outbox.h"

#include <unistd.h>

namespace gpuidx::node {
namespace {

// 0 if it is not known.
Time boot_time(const std::string& sysfs) {
  const std::string counters = read_or_empty(sysfs + "/../proc/stat");
  for (const std::string_view line : split(counters, '\n')) {
    if (starts_with(line, "btime ")) return to_uint32(line.substr(line.find(' ') + 1)).value_or(0);
  }
  return 0;
}

}  // namespace

ReportFiles::ReportFiles(const NodeSettings& settings)
    : local_path_(settings.jobs_directory + std::string(kLocalReportSuffix)),
      lasting_path_(settings.state_directory + "/health.json") {}

CollectorReport ReportFiles::resume(const NodeSettings& settings) const {
  // Two reports may be dropped by a busy store, and clocks differ.
  const Time max_gap = 3 * std::max(settings.refresh, settings.period) + 15;
  CollectorReport report{
      settings.site.cluster,          settings.node, 0, max_gap, boot_time(settings.sysfs),
      static_cast<uint32_t>(getpid())};
  read_saved(lasting_path_, [&](const json::Value& record) {
    CollectorReport saved = collector_report_from_json(record);
    if (saved.cluster != report.cluster || saved.node != report.node) return;
    report.seen = saved.seen;
    report.gpus = std::move(saved.gpus);
    // Links may have been taken out meanwhile.
    for (WatchedGpu& gpu : report.gpus) gpu.nvlinks = report.booted > saved.seen ? 0 : gpu.nvlinks;
    report.open = std::move(saved.open);
  });
  return report;
}

void ReportFiles::save(const CollectorReport& report) {
  const std::string text = to_record(report).json + "\n";
  try {
    make_directories(parent_of(local_path_), 0755);
    replace_file(local_path_, text, 0644);
    replace_file(lasting_path_, text);
    fault_.clear();
  } catch (const Error& error) {
    fault_.raise(error.what());
  }
}

}  // namespace gpuidx::node
