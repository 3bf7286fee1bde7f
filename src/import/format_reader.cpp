#include "import/format_reader.h"

#include <utility>

#include "base/host_list.h"

namespace gpuidx {

bool HistoryOutput::read(size_t line, const std::function<void()>& body) {
  found.clear();
  try {
    body();
  } catch (const BadFile& error) {
    throw BadFile(line, error.what());
  } catch (const Error& error) {
    sink.bad(error.what(), line);
    return false;
  }
  for (Record& record : std::exchange(found, {})) sink.record(std::move(record), line);
  return true;
}

// Under a wrong cluster a run would not be known for the one that the plugin recorded.
const std::string& HistoryOutput::default_cluster() const {
  if (cluster.empty()) throw BadFile(0, "the run names no cluster; give its name with -M");
  return cluster;
}

void HistoryOutput::add(Record record) {
  constexpr size_t kMaxClusterName = 128;
  if (record.run) {
    if (record.run->cluster.empty() && !record.run->is_first_hand()) default_cluster();
    if (record.run->cluster.size() > kMaxClusterName) fail("the cluster's name is too long");
    expand_hosts(record.run->nodes);
  }
  found.push_back(std::move(record));
}

void HistoryOutput::add(SacctRow row) {
  if (row.content == SacctRow::kUnfinished) sink.unfinished();
  if (row.content != SacctRow::kRun) return;
  if (row.run.cluster.empty()) row.run.cluster = default_cluster();
  row.run.run_id = sacct_run_id(row);
  add(to_record(std::move(row.run)));
}

}  // namespace gpuidx
