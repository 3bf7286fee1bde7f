#include "import/format_reader.h"

#include "base/host_list.h"

namespace gpuidx {
namespace {

constexpr size_t kMaxClusterName = 128;

}  // namespace

// Under a wrong cluster a run would not be known for the one that the plugin recorded.
const std::string& HistoryOutput::default_cluster(size_t line) const {
  if (cluster.empty()) throw BadFile(line, "the run names no cluster; give its name with -M");
  return cluster;
}

void HistoryOutput::add(Record record, size_t line) const {
  if (record.run) {
    if (record.run->cluster.empty() && !record.run->is_first_hand()) default_cluster(line);
    try {
      if (record.run->cluster.size() > kMaxClusterName) fail("the cluster's name is too long");
      expand_hosts(record.run->nodes);
    } catch (const Error& error) {
      return sink.bad(error.what(), line);
    }
  }
  sink.record(std::move(record), line);
}

void HistoryOutput::add(SacctRow row, size_t line) const {
  if (row.content == SacctRow::kUnfinished) sink.unfinished();
  if (row.content != SacctRow::kRun) return;
  if (row.run.cluster.empty()) row.run.cluster = default_cluster(line);
  row.run.run_id = sacct_run_id(row);
  add(to_record(std::move(row.run)), line);
}

}  // namespace gpuidx
