// The store in test/data/format-1 against the values that its writer was given.

#include "record/card.h"
#include "record/census.h"
#include "record/delivery_status.h"
#include "record/usage.h"
#include "store/directory/data_file.h"
#include "store/directory/store_root.h"
#include "support/check.h"
#include "support/runs.h"
#include "support/shell.h"
#include "support/store_oracle.h"

namespace gpuidx::test {
namespace {

// Job 1 is also there as an earlier import.
std::vector<Run> format_1_runs() {
  std::vector<Run> runs;
  for (uint32_t jobid = 1; jobid <= 8; ++jobid) {
    const Time start = kMarchFirst + (jobid == 8 ? 31 * kDay : jobid * kHour);
    runs.push_back(make_run(jobid, start, start + kHour,
                            jobid == 2 ? "n1:2,n2:0,1,3" : fmt::format("n1:{}", jobid % 4)));
  }
  Run& full = runs[1];
  full.array_job_id = 1;
  full.array_task_id = 5;
  full.job_name = "a \"b\" é";
  full.username = "bo";
  full.user_id = 1001;
  full.groupname = "staff";
  full.group_id = 50;
  full.account = "physics";
  full.qos = "high";
  full.reservation_name = "course";
  full.state = State::kNodeFail;
  full.exit_code = "0:9";
  full.failed_node = "n2";
  full.restart_cnt = 2;
  full.submit = kMarchFirst;
  full.total_cpus = 16;
  full.gpu_alloc.value().at(1).type = "h100";
  full.carried = {{"work_dir", R"("/home/bo")"}};
  runs[2].het_job_id = 2;
  runs[2].het_job_offset = 1;
  runs[2].gpu_alloc = {{"n1", "shard", "a100", {3}, 0, 0.25, 2}};
  runs[3].gpu_alloc.emplace();
  runs[4].gpu_alloc.reset();
  runs[4].incomplete = "odd";
  runs[5].source = "sacct";
  runs[5].gpu_alloc = {{"", "gpu", "", {}, 2, std::nullopt, 0}};
  return runs;
}

template <typename... Values>
std::string listed(const Values&... values) {
  return join({show(values)...}, " ");
}

template <typename Value>
Value only(Reader& store, Kind kind, Value (*from_json)(const json::Value&)) {
  const std::vector<Value> values = read_all(store, kind, {{}, {"lab"}}, from_json);
  require_equal(values.size(), 1);
  return values[0];
}

void require_format_1_usage(const Usage& usage) {
  require_equal(listed(usage.jobid, usage.username, usage.gpu.id(), usage.gpu_uuid, usage.xids),
                R"(1 "ada" "n1_gpu1" "GPU-1" [79])");
  require_equal(listed(usage.start, usage.end),
                listed(kMarchFirst + kHour, kMarchFirst + 2 * kHour));
  require_equal(listed(usage.sampled_seconds, usage.idle_seconds, usage.util_mean, usage.util_max,
                       usage.energy_joules),
                listed(3500.0, 600.0, 42.5, 99.0, 1234.5));
  require_equal(listed(usage.mem_max_bytes, usage.mem_total_bytes), "5000000000 80000000000");
}

void require_format_1_records(Reader& store) {
  std::vector<Usage> usage = read_all(store, Kind::kUsage, {}, usage_from_json);
  require_equal(usage.size(), 2);
  if (usage[0].jobid != 1) std::swap(usage[0], usage[1]);
  require_format_1_usage(usage[0]);
  require_equal(usage[0].timeline_step, 1200);
  require_equal(usage[0].util_timeline, {0, kNoSample, 85});
  require_equal(listed(usage[1].jobid, usage[1].end - usage[1].start, usage[1].unmeasured,
                       usage[1].idle_seconds),
                R"(9 172800 "unmapped" nothing)");
  require_format_1_usage(only(store, Kind::kLatestUsage, usage_from_json));

  const Card card = only(store, Kind::kCard, card_from_json);
  require_equal(
      listed(card.gpu.id(), card.since, card.source, card.uuid, card.pci_address, card.device_file),
      R"("n1_gpu1" 1772323200 "node" "GPU-1" "0000:3b:00.0" "/dev/nvidia2")");
  const Capacity capacity = only(store, Kind::kCapacity, capacity_from_json);
  require_equal(listed(capacity.node, capacity.since, capacity.is_down, capacity.gpus),
                R"("n1" 1772323200 true ["a100": 4])");
  const CensusSeries series = only(store, Kind::kCensus, census_series_from_json);
  require_equal(listed(series.since, series.seen, series.max_gap),
                listed(kMarchFirst, kMarchFirst + kDay, 300));
  const Holder holder = only(store, Kind::kHolder, holder_from_json);
  require_equal(listed(holder.gpu.id(), holder.seen, holder.status, holder.type, holder.jobids,
                       holder.usernames),
                R"("n1_gpu2" 1772409600 "held" "a100" [10, 11] ["ada", "bo"])");

  const DeliveryStatus status = only(store, Kind::kMark, delivery_status_from_json);
  const auto day = [](Time number) { return kMarchFirst + number * kDay; };
  require_equal(listed(status.recording_since, status.seen, status.delivered_through,
                       status.oldest_waiting, status.last_dropped, status.last_error_time),
                listed(day(0), day(40), day(39), day(39) + 1, day(1), day(2)));
  require_equal(listed(status.backlog, status.set_aside, status.dropped, status.gpu_backlog,
                       status.gpu_dropped, status.last_error, status.failing),
                R"(7 2 1 3 4 "no answer" true)");
}

}  // namespace

Test(directory_format_1, opens_whole_and_takes_more) {
  const Scratch scratch;
  const std::string store = scratch.path("store");
  output_of(
      fmt::format("cp -r {} {}", shell_quote(source_path("test/data/format-1/store")), store));
  std::vector<Run> runs = format_1_runs();
  RunFilter narrow;
  narrow.window = {kMarchFirst + 2 * kHour, kMarchFirst + 3 * kHour};
  narrow.users = {"1001"};
  narrow.nodes = {"n2"};
  narrow.gpus = {{"n2", 3}};
  narrow.states = {"NODE_FAIL"};
  narrow.jobs.push_back({1, {5}, {}});
  narrow.run_ids = {"lab_2_s1772330400"};
  // Its index has another version, and counts as missing whatever its time says.
  output_of(fmt::format("touch -d 2001-01-01 {}/*/*/*", store));
  const std::string data = directory::list_data_files(store + "/run/2026-04").at(0);
  require(!directory::DataFile(Kind::kRun, data).has_whole_index(), "an old index is used");
  for (const char* change :
       {"touch -d 2001-01-01 */*/*.index", "touch -d 2001-01-01 */*/*", "rm */*/*.index"}) {
    output_of(fmt::format("cd {} && {}", store, change));
    const auto reader = reader_of(store);
    for (const Detail detail : {Detail::kBrief, Detail::kWhole}) {
      require_equal(require_same_runs(*reader, runs, {}, detail), runs.size());
      require_equal(require_same_runs(*reader, runs, narrow, detail), 1);
    }
    require_format_1_records(*reader);
    // One that it has, and a new one.
    runs.push_back(make_run(100 + runs.size(), kMarchFirst, kMarchFirst + 1, "n1:0"));
    store_runs(store, {runs[0], runs.back()});
  }
}

}  // namespace gpuidx::test
