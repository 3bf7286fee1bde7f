#include "support/runs.h"

#include "base/error.h"
#include "base/host_list.h"
#include "support/cluster.h"

namespace gpuidx::test {
namespace {

constexpr int kAttempts = 5;

}  // namespace

Run make_run(uint32_t jobid, Time start, Time end, const std::string& gpus) {
  Run run;
  run.cluster = "lab";
  run.jobid = jobid;
  run.restart_cnt = 0;
  run.job_name = "train";
  run.username = "ada";
  run.partition = "main";
  run.state = State::kCompleted;
  run.exit_code = "0:0";
  run.submit = run.start = start;
  run.end = end;
  GpuAllocation& holds = run.gpu_alloc.emplace();
  for (const Gpu& gpu : gpus.empty() ? std::vector<Gpu>() : parse_gpus(gpus)) {
    if (holds.empty() || holds.back().node != gpu.node) {
      holds.emplace_back().node = gpu.node;
      holds.back().type = "a100";
    }
    holds.back().indices.push_back(gpu.index);
  }
  run.nodes = holds.empty() ? "n1" : fold_hosts(gpu_nodes(holds));
  run.total_cpus = run.total_nodes = expand_hosts(run.nodes).size();
  run.run_id = make_run_id(run);
  return run;
}

void store_batch(Writer& writer, const std::vector<Record>& batch) {
  for (int attempt = 1;; ++attempt) {
    std::string fault;
    for (const Receipt& receipt : write_with_gpu_documents(writer, batch, fault)) {
      if (receipt.verdict == Receipt::kRejected) fail("not stored: {}", receipt.reason);
      if (receipt.verdict == Receipt::kRetry) fault = receipt.reason;
    }
    if (fault.empty()) return;
    if (attempt == kAttempts) fail("not stored: {}", fault);
  }
}

void store_records(const std::string& location, const std::vector<Record>& records) {
  StoreOptions options;
  options.location = location;
  store_batch(*open_writer(options), records);
  if (!options.is_directory()) refresh_opensearch();
}

void store_runs(const std::string& location, const std::vector<Run>& runs) {
  std::vector<Record> records;
  records.reserve(runs.size());
  for (const Run& run : runs) records.push_back(to_record(run));
  store_records(location, records);
}

}  // namespace gpuidx::test
