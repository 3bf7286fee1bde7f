#include "record/census.h"
#include "record/usage.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

constexpr const char* kMarchWindow = " -S 2026-03-01 -E 2026-03-03";

Run report_run(uint32_t jobid, const char* user, Time from_hour, Time to_hour, const char* gpus) {
  Run run = make_run(jobid, kMarchFirst + from_hour * kHour, kMarchFirst + to_hour * kHour, gpus);
  run.username = user;
  return run;
}

// In the two days of kMarchWindow, in GPU hours: ada 2 + 8, bob 6 + 1 (a quarter of a GPU).
std::vector<Record> two_days_of_runs() {
  Run failed = report_run(2, "ada", 22, 26, "n1:1,n2:0");
  failed.state = State::kFailed;
  failed.account = "vision";
  failed.qos = "high";
  failed.gpu_alloc->at(1).type = "v100";
  Run shard = report_run(4, "bob", 30, 34, "n2:1");
  shard.partition = "short";
  shard.gpu_alloc->at(0) = {"n2", "shard", "v100", {1}, 0, 0.25, 1};
  return {to_record(report_run(1, "ada", -5, 1, "n1:0-1")),
          to_record(failed),
          to_record(report_run(3, "bob", 42, 60, "n1:0")),
          to_record(shard),
          to_record(report_run(5, "cy", 1, 9, "")),
          to_record(report_run(6, "cy", 48, 50, "n1:1"))};
}

// A store of each kind with the same records, and a command that must say the same of both.
class TwinStores {
 public:
  explicit TwinStores(const std::vector<Record>& records) { add(records); }

  void add(const std::vector<Record>& records) const {
    for (const std::string& store : stores_) store_records(store, records);
  }

  Result report(const std::string& arguments) const {
    Result first = gpuidx(fmt::format("report --store {} {}", stores_[0], arguments));
    const Result second = gpuidx(fmt::format("report --store {} {}", stores_[1], arguments));
    require_equal(second.out + second.err, first.out + first.err);
    require(first.status == 0, first.err);
    return first;
  }

  Strings hours(const std::string& arguments) const {
    return lines_of(report("-P -t hours " + arguments + kMarchWindow).out);
  }

 private:
  Scratch scratch_;
  Strings stores_{scratch_.path("store"), new_index_url()};
};

}  // namespace

Test(stored_report, sums_by_every_dimension) {
  const TwinStores stores(two_days_of_runs());
  require_equal(stores.hours("--by user,type"), {"User|Type|Allocated|Shared", "ada|a100|6|0",
                                                 "bob|a100|6|0", "ada|v100|4|0", "bob|v100|1|1"});
  require_equal(
      stores.hours("-n --by account,qos,state,partition,cluster"),
      {"||COMPLETED|main|lab|8|0", "vision|high|FAILED|main|lab|8|0", "||COMPLETED|short|lab|1|1"});
  require_equal(stores.hours("--by node"),
                {"Node|Allocated|Shared|Unallocated", "n1|12|0|", "n2|5|1|"});
  require_equal(stores.hours("-n --by gpu -o gpu,alloc"), {"n1:0|7", "n1:1|5", "n2:0|4", "n2:1|1"});
  require_equal(stores.hours("-n --by month,week,day"),
                {"2026-03|2026-W09|2026-03-01|6|0", "2026-03|2026-W10|2026-03-02|11|1"});
  require_equal(stores.hours("-n --by user --type v100 -s F"), {"ada|4"});
  require_equal(stores.hours("-n --by user --gpu n1:1"), {"ada|5"});
  require_equal(stores.hours("-n --by user -N n2"), {"ada|4|0", "bob|1|1"});
  require_equal(stores.report("-nP -t hours --by day -j 1").out, "2026-02-28|10\n2026-03-01|2\n");
}

Test(stored_report, speaks_sreports_units_and_programs_formats) {
  const TwinStores stores(two_days_of_runs());
  const auto ada_in = [&](const std::string& unit) {
    return lines_of(
        stores.report("-nP --by user -o alloc start=03/01/26 End=2026-03-03 " + unit).out)[0];
  };
  require_equal(ada_in(""), "600");
  require_equal(ada_in("-t Sec"), "36000");
  require_equal(ada_in("-t percent"), "58.82%");
  require_equal(ada_in("-t hourper"), "10(58.82%)");
  require_equal(
      stores.report("--by gpu,user --json -S 2026-03-01T00:59:53 -E 2026-03-01T02:00 --gpu n1:0")
          .out,
      "[\n"
      R"({"cluster":"lab","gpu_id":"n1_gpu0","username":"ada","node":"n1","gpu_index":0,)"
      R"("@start":"2026-03-01T00:59:53","@end":"2026-03-01T02:00:00","gpu_seconds":7.0,)"
      R"("shared_seconds":0.0,"unindexed_seconds":0.0,"runs":1})"
      "\n]\n");
  require_equal(
      lines_of(stores.report(std::string("--by user -t hours") + kMarchWindow).out),
      {"GPU hours from 2026-03-01T00:00:00 to 2026-03-03T00:00:00", "User  Allocated Shared Bar",
       "----- --------- ------ --------------------", "ada          10      0 ████████████████████",
       "bob           7      1 ██████████████", "Total        17      1"});
  require_equal(stores.report("--json -S 2020-01-01 -E 2020-01-02").out, "[]\n");

  stores.add({to_record(report_run(7, "=SUM(A1,\x1b)", 2, 3, "n1:0"))});
  require_equal(stores.report(std::string("-n --by user --csv -j 7") + kMarchWindow).out,
                "\"'=SUM(A1,\\x1b)\",60\n");
}

Test(stored_report, says_what_it_does_not_know) {
  const TwinStores stores(two_days_of_runs());
  Run imported = report_run(7, "cy", 0, 1, "");
  imported.source = "sacct";
  imported.nodes = "n[1-2]";
  imported.total_nodes = 2;
  imported.gpu_alloc = allocation_from_tres("gres/gpu=3");
  Run unknown = report_run(8, "cy", 0, 1, "");
  unknown.source = "sacct";
  unknown.gpu_alloc.reset();
  Run twin = report_run(1, "ada", 0, 2, "n1:0");
  twin.cluster = "far";
  twin.run_id = make_run_id(twin);
  stores.add({to_record(imported), to_record(unknown), to_record(twin)});

  const Result result = stores.report(std::string("-P -t hours --by node -M lab") + kMarchWindow);
  require_contains(result.out, "n2|5|1|\n|3|0|\n");
  require_contains(result.err, "15% of the allocated time has no GPU indices");
  require_contains(result.err, "1 run is not counted");
  require_equal(stores.hours("--by gpu --gpu n1:0"),
                {"Cluster|GPU|Allocated|Unallocated", "far|n1:0|2|", "lab|n1:0|7|"});
}

Test(stored_report, tells_down_from_idle_only_while_the_census_ran) {
  const TwinStores stores(two_days_of_runs());
  stores.add({to_record(Capacity{"lab", "n1", kMarchFirst, false, {{"a100", 2}}}),
              to_record(Capacity{"lab", "n2", kMarchFirst, true, {{"v100", 2}}}),
              to_record(Capacity{"lab", "n2", kMarchFirst + 10 * kHour, false, {{"v100", 2}}}),
              to_record(CensusSeries{"lab", kMarchFirst, kMarchFirst + kDay, 300})});
  require_equal(stores.hours(""), {"Type|Allocated|Shared|Down|Free|Unallocated|Reported",
                                   "a100|12|0|0|44|40|96", "v100|5|1|20|26|45|96"});
  require_equal(lines_of(stores.report("-P -t hours --by node -S 2026-03-01 -E 2026-03-02").out),
                {"Node|Allocated|Down|Free|Reported", "n1|4|0|44|48", "n2|2|20|26|48"});
  const Result later = stores.report("-P -t hourper --by node -S 2026-03-03 -E 2026-03-04");
  require_equal(lines_of(later.out), {"Node|Allocated|Unallocated", "n1|14(29.17%)|34(70.83%)",
                                      "n2|0(0.00%)|48(100.00%)"});
  require_contains(later.err, "no census covers the window");
  require_equal(stores.hours("-u ada"), {"Type|Allocated", "a100|6", "v100|4"});
}

Test(stored_report, gives_used_time_beside_allocated_time) {
  const TwinStores stores(two_days_of_runs());
  Usage usage;
  usage.cluster = "lab";
  usage.jobid = 2;
  usage.gpu = {"n1", 1};
  usage.start = kMarchFirst + 22 * kHour;
  usage.end = usage.start + 4 * kHour;
  usage.sampled_seconds = 4 * kHour;
  usage.idle_seconds = kHour;
  usage.timeline_step = kHour;
  usage.util_timeline = {0, 80, 80, 80};
  stores.add({to_record(usage)});
  require_equal(stores.hours("--by day,user -o day,user,alloc,active,heldidle,unmeasured"),
                {"Day|User|Allocated|Active|HeldIdle|Unmeasured", "2026-03-01|ada|6|1|1|4",
                 "2026-03-02|bob|7|||7", "2026-03-02|ada|4|2|0|2"});
  // Read in pieces of a week, one of which ends inside the record.
  require_equal(stores.report("-P -t hours --by user -j 2 -S 2026-02-23 -E 2026-04-01").out,
                "User|Allocated|Active|HeldIdle|Unmeasured\nada|8|3|1|4\n");
  require_equal(stores.hours("--by user -j 2 --no-usage"), {"User|Allocated", "ada|8"});
}

Test(stored_report, names_bad_input_and_prints_no_answer) {
  const Scratch scratch;
  store_records(scratch.path("store"), two_days_of_runs());
  for (const auto& [arguments, cause] : std::vector<std::pair<std::string, std::string>>{
           {"report --by colour", "'colour'"},
           {"report -t weeks", "'weeks'"},
           {"report -o Nothing", "'Nothing'"},
           {"report start=yesterday", "'yesterday'"},
           {"report start=2026-03-02 end=2026-03-01", "after it ends"},
           {"report -u ada,nobody_here", "'nobody_here'"},
           {"report user", "'user'"},
           {"report --by day -E 9999-01-01", "30000 days"},
           {"report --html --csv", "cannot be combined"},
           {"report --html " + scratch.path("no/page.html"), "no/page.html"},
           {"report -i 0", "--interval"},
           {"report --watch --store " + scratch.path("missing"), "missing"},
           {"census", "no slurm.conf"}}) {
    const bool has_store = arguments.find("--store") != std::string::npos;
    const Result result =
        gpuidx(arguments + (has_store ? "" : " --store " + scratch.path("store")));
    require_equal(result.status, 1);
    require_equal(result.out, "");
    require_contains(result.err, cause);
  }
}

}  // namespace gpuidx::test
