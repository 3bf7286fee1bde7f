#include "record/record.h"

#include "base/error.h"
#include "base/host_list.h"
#include "record/run_json.h"

namespace gpuidx {

Record to_allocation_record(const Run& seen) {
  RecordBuilder out(Kind::kAllocation, seen.cluster, fmt::format("{}:{}", seen.jobid, seen.start),
                    seen.start);
  out.time_if("@end", seen.end).text("source", seen.source).integer("jobid", seen.jobid);
  out.integer_if("array_job_id", seen.array_job_id).integer_if("array_task_id", seen.array_task_id);
  out.text("nodes", seen.nodes).text_if("incomplete", seen.incomplete);
  out.raw("gpu_alloc", gpu_alloc_json(seen.holds()));
  return out.finish_record();
}

Run allocation_from_json(const json::Value& record) {
  Run seen;
  seen.state = State::kRunning;
  seen.source = json::text(record, "source");
  seen.cluster = json::text(record, "cluster");
  seen.jobid = json::uint32(record, "jobid").value_or(0);
  seen.array_job_id = json::uint32(record, "array_job_id");
  seen.array_task_id = json::uint32(record, "array_task_id");
  seen.start = json::time(record, "@start");
  seen.end = std::max(seen.start, json::time(record, "@end"));
  seen.nodes = json::text(record, "nodes");
  seen.incomplete = json::text(record, "incomplete");
  seen.gpu_alloc = read_gpu_alloc(record);
  if (seen.cluster.empty() || seen.jobid == 0 || expand_hosts(seen.nodes).empty()) {
    fail(R"(an allocation record needs "cluster", "jobid" and "nodes")");
  }
  seen.run_id = make_run_id(seen);
  return seen;
}

}  // namespace gpuidx
