#include <unistd.h>

#include <map>

#include "base/json.h"
#include "support/accounting.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

using Figures = std::map<std::string, int64_t>;

// Lines of a name and numbers, keyed as "name 1", "name 2" and so on.
Figures figures_of(const std::string& output) {
  Figures figures;
  for (const std::string& line : lines_of(output)) {
    const auto cells = split(line, '|');
    for (size_t i = 1; i < cells.size(); ++i) {
      figures[fmt::format("{} {}", cells[0], i)] = to_integer(cells[i]).value();
    }
  }
  return figures;
}

struct SreportHour {
  Figures by_type;  // Allocated, Down, Idle and Reported
  Figures by_account;
};

SreportHour sreport_of_hour_before(const Cluster& cluster, Time end) {
  const auto sreport = rolled_up(cluster, {end - kHour, end});
  return {figures_of(sreport("utilization -T gres/gpu:a100,gres/gpu:v100 "
                             "format=TresName,Allocated,Down,Idle,Reported | sed s,gres/gpu:,,")),
          figures_of(sreport("AccountUtilizationByUser -T gres/gpu format=Login,Account,Used | "
                             "sed -n 's/^[^|]\\+|//p'"))};
}

json::Document inspect_in_chromium(const Scratch& scratch) {
  return json::parse(output_of(fmt::format(
      "cd {0}; cp {1} .; HOME=$PWD timeout 120 chromium {2} --headless --disable-gpu "
      "--disable-quic "
      "--no-first-run --disable-background-networking --disable-component-update --disable-sync "
      "--user-data-dir=profile --allow-file-access-from-files --dump-dom "
      "file://{0}/inspect_page.html"
      " | grep -oP 'facts:\\K[\\w+/=]+' | base64 -d",
      scratch.path(), shell_quote(source_path("test/cluster/inspect_page.html")),
      geteuid() == 0 ? "--no-sandbox" : "")));
}

// Twelve days on four GPUs in which n1:1 fails for every user, and nothing else does.
std::vector<Run> history_with_a_bad_gpu(const Strings& users) {
  std::vector<Run> runs;
  for (uint32_t i = 0; i < 1152; ++i) {
    const Time start = now() - 13 * kDay + i / 4 * kHour;
    Run& run = runs.emplace_back(
        make_run(1000 + i, start, start + 30 * kMinute, fmt::format("n1:{}", i % 4)));
    run.username = run.account = users[i / 4 % users.size()];
    run.job_name = fmt::format("{} {}", run.username, std::string(1 + i % 37, 'a' + i % 23));
    if (i % 4 != 1) continue;
    run.state = State::kFailed;
    run.exit_code = "1:0";
  }
  return runs;
}

}  // namespace

Test(report_cluster, matches_sreport_to_the_gpu_second) {
  const Cluster cluster;
  cluster.add_gpu_node("n1", 4, "a100");
  cluster.add_gpu_node("n2", 4, "v100");
  cluster.add_gpu_node("n3", 2, "v100");
  cluster.set("AccountingStorageTRES", "gres/gpu,gres/gpu:a100,gres/gpu:v100");
  // No hour ends by itself while the test runs.
  cluster.append("env", "export " + zone_with_hour_at(now() - kMinute));
  cluster.act("accounting");
  cluster.output_of(
      "sacctmgr -i add account vision,speech; sacctmgr -i add user $(id -un) "
      "account=vision,speech");
  cluster.up();
  cluster.output_of("scontrol update node=n3 state=drain reason=fan; gpuidx census");

  const std::string running = cluster.start_job("-A vision -N2 -w n1,n2 --gpus-per-node=1");
  const std::string early = cluster.start_job("-A speech -w n1 --gres=gpu:2");
  const Time first = next_second();
  const std::string requeued = cluster.start_job("-A vision -w n2 --gres=gpu:3");
  cluster.output_of("scontrol suspend " + early);
  next_second();
  cluster.output_of(fmt::format("scontrol requeuehold {}; scontrol resume {}", requeued, early));
  cluster.release(early);
  cluster.wait_for_state(early, "COMPLETED");
  cluster.output_of("gpuidx census");
  const Time second = next_second();
  cluster.wait_until_delivered();
  wait_until("accounting has every run", [&] {
    const std::string states = cluster.output_of(
        "sacct -anXDP -o State,Start | grep -v Unknown | cut -d'|' -f1 | sort | xargs");
    return states == "COMPLETED REQUEUED RUNNING";
  });

  const auto report = [&](Time from, Time to, const std::string& arguments) {
    return figures_of(cluster.output_of(
        fmt::format("gpuidx report -nP -t seconds start=uts{} end=uts{} {}", from, to, arguments)));
  };
  const SreportHour before = sreport_of_hour_before(cluster, first);
  const SreportHour after = sreport_of_hour_before(cluster, second);
  require_equal(report(first - kHour, first, "--by account"), before.by_account);
  require_equal(report(second - kHour, second, "--by account"), after.by_account);
  require_equal(after.by_account.size(), 2);
  // Both hours begin before the cluster did, so they differ by the time between their ends.
  Figures between = after.by_type;
  for (auto& [name, seconds] : between) seconds -= before.by_type.at(name);
  require_equal(report(first, second, "--by type"), between);
  require_equal(between.at("v100 2"), 2 * (second - first));
}

Test(report_cluster, follows_a_live_cluster) {
  const Cluster cluster;
  cluster.add_gpu_node("n1", 4, "a100");
  cluster.add_gpu_node("n2", 2);
  cluster.up();
  const std::string hostile_job = "\"><img src=x onerror=alert(1)>";
  const std::string job = cluster.start_job("-w n1 --gres=gpu:3 -J " + shell_quote(hostile_job));
  const Time from = next_second();
  const std::string second =
      fmt::format("gpuidx report -P -t sec --by node -S uts{} -E uts{}", from, next_second());
  const Strings without_census{"Node|Allocated|Unallocated", "n1|3|1", "n2|0|2"};
  require_equal(lines_of(cluster.output_of(second)), without_census);
  require_contains(cluster.run("gpuidx report --gpu n1:9").err, "unknown GPU n1:9");

  const auto census = [&](const std::string& options = "") {
    return cluster.output_of("gpuidx census --json " + options +
                             " | jq -c '.[] | [.gpu_count, .capacity_records, .holder_records]'");
  };
  require_equal(census(), "[6,2,6]");
  require_equal(census(), "[6,0,0]");
  next_second();
  cluster.output_of("scontrol update node=n1,n2 state=drain reason=fan");
  require_equal(census("--max-gap 1").substr(0, 5), "[6,1,");  // n1 is draining, not yet down

  const Strings users{"</span><script>alert(1)</script>", "</span><script>alert(1)</script>",
                      "' onmouseover='alert(1)", "&lt;" + std::string(200, 'w'), "ada"};
  store_runs(cluster.path("state/gpuidx/history"), history_with_a_bad_gpu(users));
  const Scratch scratch;
  cluster.output_of("gpuidx report --by user -S now-14days --html " + scratch.path("page.html"));
  const json::Document page = inspect_in_chromium(scratch);
  require_equal(join(json::texts(page, "tags"), " "),
                "b dd div dl dt h1 h2 i li p section span table tbody td th tr ul");
  require_equal(json::texts(page, "attributes"), {"class", "id", "style", "title"});
  require_equal(json::texts(page, "sections"),
                {"answers", "caveats", "time", "types", "users", "accounts", "suspects", "holders",
                 "load", "table"});
  require_equal(json::boolean(page, "overflows"), false);
  require_equal(json::texts(page, "users"),
                {users[0], users[2], users[3], users[4], output_of("id -un")});
  require_equal(json::serialize(page["user_bars"]), "[10,5,5,5,0]");
  require(json::integer(page, "tallest_column") > 50, "the chart over time has columns");
  require_contains(json::texts(page, "holders").at(0), job + " " + hostile_job);
  require_equal(json::texts(page, "holders").at(5), "n2:1\ndown or drained");
  require_equal(json::texts(page, "outlined"), {"n1:1 (suspect)"});
  require_contains(join(json::texts(page, "first_suspect"), " "), "n1:1");
  require_contains(join(json::texts(page, "caveats"), " "), "No census covers");

  // Once the job has ended, its record stands for it.
  cluster.release(job);
  cluster.wait_until_no_jobs();
  cluster.wait_until_delivered();
  require_equal(lines_of(cluster.output_of(second)), without_census);

  // A watch sees what is stored later, and outlives the controller.
  cluster.act(
      fmt::format("spawn watch bash -c '. ./env; GPUIDX_SLURM_TIMEOUT=1 exec {} -i 1'", second));
  const auto wait_for_watch = [&](const std::string& text) {
    wait_until("the watch shows " + text, [&] {
      return run(fmt::format("tail -n 5 {} | grep -F '{}'", cluster.path("log/watch.out"), text))
                 .status == 0;
    });
  };
  wait_for_watch("n2|0|2");
  cluster.act("stop slurmctld");
  store_runs(cluster.path("state/gpuidx/history"), {make_run(99, from, now(), "n2:0")});
  wait_for_watch("running jobs");
  wait_for_watch("n2|1|1");
  require_equal(cluster.run("GPUIDX_SLURM_TIMEOUT=1 gpuidx census").status, 1);
}

}  // namespace gpuidx::test
