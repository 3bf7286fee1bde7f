// From an idle GPU to its owner, the operator and back, on a cluster with PrivateData.

#include <regex>

#include "support/collector_cluster.h"
#include "support/delivered.h"

namespace gpuidx::test {
namespace {

class PrivateCluster : public CollectorCluster {
 public:
  PrivateCluster() {
    for (const char* node : {"n1", "n2"}) add_gpu_node(node, 4, "a100");
    set("PrivateData", "jobs,usage");
    set("AccountingStoreFlags", "job_comment");
    // Where other users can run it.
    output_of(fmt::format("mkdir -p ../bin ../share/gpuidx; cp {} ../bin; cp {} ../share/gpuidx",
                          stage_path("bin/gpuidx"), stage_path("share/gpuidx/gpuidx-mail")));
    append("env",
           fmt::format("export GPUIDX_SOCKET={} PATH={}:$PATH", path("socket"), path("bin")));
    replace_file(path("sink"),
                 fmt::format("#!/bin/sh\n[ ! -e {0}/mail-is-down ] && echo \"To: $3 Subject: "
                             "$2\n$(cat)\" >>{0}/mailbox\n",
                             path()),
                 0755);
    replace_file(path("mailprog"),
                 fmt::format("#!/bin/bash\njob=$SLURM_JOB_ID; . {0}/env; SLURM_JOB_ID=$job "
                             "GPUIDX_MAIL={0}/sink exec "
                             "{0}/share/gpuidx/gpuidx-mail \"$@\"\n",
                             path()),
                 0755);
    set("MailProg", path("mailprog"));
    act("accounting");
    output_of(
        "sacctmgr -i add account vision,speech,vip; sacctmgr -i add account retina parent=vision; "
        "sacctmgr -i add user news account=retina; sacctmgr -i add user daemon "
        "account=speech,vip; "
        "sacctmgr -i add user bin,sys account=speech; sacctmgr -i add coordinator account=vision "
        "names=bin; "
        "sacctmgr -i modify user sys set adminlevel=operator");
    act("steps");
    up();
    wait_for_directory_store();
    act(fmt::format(
        "spawn serve bash -c '. ./env; LD_PRELOAD= exec systemd-socket-activate --accept --inetd "
        "-l $GPUIDX_SOCKET "
        "-E SLURM_CONF -E GPUIDX_CONF -E PATH -E LD_PRELOAD=$LD_PRELOAD {} serve --slots {}'",
        path("bin/gpuidx"), path("slots")));
    wait_until("the socket is there", [&] { return run("chmod 666 $GPUIDX_SOCKET").status == 0; });
  }

  Result as(const std::string& user, const std::string& command) const {
    return run(fmt::format("setpriv --reuid={0} --regid=$(id -g {0}) --clear-groups bash -c {1}",
                           user, shell_quote(command)));
  }

  std::string mailbox() const { return read_file(path("mailbox")).value_or(""); }
  std::string state_of(const std::string& job) const {
    return output_of("squeue -h -t all -o %T -j " + job);
  }
};

void check_privacy(const PrivateCluster& cluster, const std::string& own,
                   const std::string& neighbour) {
  const auto seen_by = [&](const std::string& user) {
    return cluster.as(user, "gpuidx jobs -S now-1hour -nP -o User | sort -u | xargs").out;
  };
  require_equal(seen_by("news"), "news\n");
  require_equal(seen_by("bin"), "news\n");
  require_equal(seen_by("sys"), "daemon news\n");
  require_equal(seen_by("games"), "\n");
  require_contains(cluster.as("bin", "gpuidx usage " + own).out, "n1:0");
  require_contains(cluster.as("news", "gpuidx " + own).out,
                   "The watchdog cancelled the job: 1 GPU idle for");
  require_equal(cluster.as("news", "gpuidx jobs --me -S now-1hour -nP -o JobID").out, own + "\n");
  wait_until("accounting has the owner's run", [&] {
    return cluster.as("news", "gpuidx verify --me -S now-1hour").out ==
           "sacct has 1 run: 1 agree, 0 missing, 0 differ\n";
  });
  require_equal(cluster.output_of("gpuidx verify --me -S now-1hour"),
                "sacct has 0 runs: 0 agree, 0 missing, 0 differ");

  for (const std::string command :
       {"jobs --json", "jobs --steps", "usage", "idle --all", "common", "export",
        "report --by user", "report --html", "suspects --all", "who -l", "who -l --at now-1",
        "card n1:1", "status", "health", "metrics"}) {
    const Result result = cluster.as("news", "gpuidx " + command);
    for (const char* secret : {"daemon", "secret", "speech"})
      require_lacks(command + result.out + result.err, secret);
  }
  // A neighbour's job looks like one that never was.
  for (const std::string command :
       {"job ", "usage -j ", "jobs -j ", "jobs --steps -j ", "export -j ", "idle -j "}) {
    const Result theirs = cluster.as("news", "gpuidx " + command + neighbour);
    const Result none = cluster.as("news", "gpuidx " + command + "999");
    require_equal(theirs.out + theirs.err, none.out + none.err);
  }
  const std::string store = cluster.path("state/gpuidx/history");
  require_contains(cluster.as("news", "gpuidx jobs --store " + store).err, "Permission denied");
  require_equal(cluster.as("news", "gpuidx prune --before now --act").status, 1);

  const auto raw = [&](const std::string& python) {
    return cluster
        .as("news",
            "/usr/bin/python3 -c " +
                shell_quote("import os, socket\n"
                            "def call():\n"
                            "  s = socket.socket(socket.AF_UNIX); "
                            "s.connect(os.environ['GPUIDX_SOCKET']); return s, s.makefile()\n"
                            "s, lines = call(); lines.readline()\n" +
                            python))
        .out;
  };
  require_equal(
      raw(R"(s.sendall(b'{"kind":"run","to":9999999999,"users":["daemon"],"uid":0,"store":"/"}\n'); print(lines.readline()))"),
      "D\n\n");
  require_contains(raw("s.sendall(b'x' * (1 << 20) + b'x'); print(lines.readline())"),
                   "longer than");
  require_contains(
      raw("more = [call() for _ in range(8)]; print([each.readline() for _, each in more])"),
      "too many");
}

// Through a real node_exporter and Prometheus.
void check_metrics(const PrivateCluster& cluster) {
  cluster.output_of(
      "mkdir ../textfile; gpuidx metrics --account-labels -o ../textfile/gpuidx.prom; promtool "
      "check metrics "
      "<../textfile/gpuidx.prom");
  require_lacks(cluster.output_of("gpuidx metrics"), "jobid");
  require_contains(cluster.output_of("gpuidx metrics"),
                   R"(gpuidx_hung_gpus{cluster="lab",gpu_type="a100"} 0)");
  require_contains(cluster.output_of("gpuidx metrics --job-labels"), "jobid=");
  const std::string exporter = "127.0.0.1:" + cluster.act("port");
  const std::string server = "127.0.0.1:" + cluster.act("port");
  cluster.append("prometheus.yml",
                 fmt::format("scrape_configs: [{{job_name: node, scrape_interval: 1s, "
                             "static_configs: [{{targets: ['{}']}}]}}]",
                             exporter));
  cluster.act(
      "spawn exporter prometheus-node-exporter --collector.disable-defaults --collector.textfile "
      "--collector.textfile.directory=textfile --web.listen-address=" +
      exporter);
  cluster.act(
      "spawn prometheus prometheus --config.file=prometheus.yml --storage.tsdb.path=tsdb "
      "--web.listen-address=" +
      server);
  const auto value_of = [&](const std::string& query) {
    return run(fmt::format(
                   R"jq(curl -sf http://{}/api/v1/query --data-urlencode {} | jq -j '[.data.result[] | "\(.metric | del(.cluster) | join(""))=\(.value[1])"] | sort | join(" ")')jq",
                   server, shell_quote("query=" + query)))
        .out;
  };
  wait_until("Prometheus has scraped them", [&] { return !value_of("gpuidx_gpus").empty(); });
  std::map<std::string, std::string> panels;
  for (const std::string& line : lines_of(output_of(
           R"jq(jq -r '.panels[] | "\(.title)|\(.targets[].expr | gsub("[$]cluster"; ".*"))"' )jq" +
           source_path("contrib/grafana/gpuidx.json")))) {
    panels[line.substr(0, line.find('|'))] = value_of(line.substr(line.find('|') + 1));
  }
  require(std::regex_match(panels.extract("Longest idle").mapped(), std::regex("=[1-9][0-9.]*")),
          "no GPU was idle");
  require_equal(panels, {{"GPUs held", "=62.5"},
                         {"Held and idle", "=3"},
                         {"Sick GPUs", "=0"},
                         {"Suspects", "=0"},
                         {"Silent collectors", "=0"},
                         {"GPUs by state", "down=0 free=3 held=5 leaked=0 unknown=0"},
                         {"Free GPUs by type", "a100=3"},
                         {"Held GPUs by account", "retina=1 speech=3 vip=1"},
                         {"Idle GPUs by account", "retina=1 speech=1 vip=1"},
                         {"Held GPUs without samples", "a100=1"},
                         {"Hung GPUs by type", "a100=0"},
                         {"Longest hang", "=0"},
                         {"Records waiting for the store", "=0"}});
}

// By an ordinary user, who can neither read the store nor write to it.
void check_trial(const PrivateCluster& cluster, const std::string& idle, const std::string& other) {
  cluster.output_of("install -d -o daemon ../home; chmod 666 ../mailbox");
  const std::string trial = fmt::format(
      "HOME={} gpuidx watchdog --warn-after 2s --cancel-after 4s --act --mail-command {}",
      cluster.path("home"), cluster.path("sink"));
  require_contains(cluster.as("daemon", trial).err, "or try it with --me");
  wait_until("the trial has cancelled the job", [&] {
    const Result result = cluster.as("daemon", trial + " --me");
    require(result.status == 0, result.err);
    require_lacks(result.out, "sick or silent");
    return cluster.state_of(idle) != "RUNNING";
  });
  require_equal(count_lines_with(lines_of(cluster.mailbox()), "Job " + idle + " is not using"), 1);
  require_equal(cluster.state_of(other), "RUNNING");
}

}  // namespace

Test(idle_loop, an_idle_job_is_warned_once_and_cancelled_and_only_its_owner_reads_why) {
  const PrivateCluster cluster;
  cluster.start_collector("n1");
  cluster.put("n1", "load1", "90 1000 200");
  const std::string idle =
      cluster.start_job("-w n1 -G1 -t 60 -J notebook --mail-type=END,FAIL", "news");
  const std::string busy =
      cluster.start_job("-w n1 -G2 -A speech -J secret --mail-type=END", "daemon");
  const std::string exempt = cluster.start_job("-w n1 -G1 -A vip -J secret", "daemon");
  const std::string unmeasured = cluster.start_job("-w n2 -G1 -A speech -J secret", "daemon");
  cluster.expect("idle --running --for 4s", "map(.jobid) | sort",
                 fmt::format("[{},{},{}]", idle, busy, exempt));
  require_equal(cluster.run("gpuidx idle --running --for 4s").status, 2);
  require_equal(cluster.run("gpuidx idle --running --for 1h").status, 0);
  check_metrics(cluster);

  const std::string watchdog =
      "gpuidx watchdog --warn-after 3s --cancel-after 8s --exempt-accounts vip --mail-command "
      "../sink ";
  require_equal(cluster.output_of(watchdog + "-nP -o JobID,Action | sort"),
                idle + "|warn\n" + exempt + "|none");
  require_lacks(cluster.output_of(watchdog + "--exempt-qos normal -nP -o Action"), "warn");
  require_contains(cluster.run(watchdog + "--exempt-accounts vpi").err, "knows no account 'vpi'");
  require_contains(cluster.output_of(watchdog + "--me --act"), "No job of yours");
  cluster.append("mail-is-down", "");
  require_equal(cluster.run(watchdog + "--act").status, 1);
  require_equal(cluster.mailbox(), "");
  require_equal(
      cluster.output_of("rm ../mail-is-down; gpuidx export --kind action | jq -r .action | sort"),
      "abandon\nattempt");
  const std::string comment = "a note of the site, " + std::string(2000, 'x');
  cluster.output_of(fmt::format("scontrol update JobId={} AdminComment='{}'", idle, comment));
  const Time warned = now();
  wait_until("the idle job is cancelled", [&] {
    cluster.output_of(watchdog + "--act");
    return cluster.state_of(idle) != "RUNNING";
  });
  require(now() >= warned + 5, "its owner had no time");
  require_equal(count_lines_with(lines_of(cluster.mailbox()), "is not using its GPUs"), 1);
  require_contains(cluster.mailbox(), "To: news Subject: Job " + idle + " is not using");
  for (const std::string& job : {busy, exempt, unmeasured})
    require_equal(cluster.state_of(job), "RUNNING");
  require_contains(cluster.output_of("scontrol show job " + idle),
                   comment + " gpuidx watchdog: 1 GPU idle for");
  cluster.expect("idle -j " + idle,
                 "map([.state, .returned_gpu_seconds > 3000 and .returned_gpu_seconds < 3600])",
                 R"([["CANCELLED",true]])");
  require_contains(cluster.output_of("gpuidx idle"),
                   "The watchdog cancelled 1 job, which gave back");
  require_contains(cluster.as("news", "gpuidx usage " + idle + " 2>&1").out,
                   "Cancelled by the watchdog at");

  cluster.release(busy);
  wait_until("Slurm's mail has the summary", [&] {
    return cluster.mailbox().find("  Job " + busy + " (secret) of daemon COMPLETED") !=
           std::string::npos;
  });
  require(std::regex_search(cluster.mailbox(), std::regex("n1:1 +1 +90%")), cluster.mailbox());
  check_privacy(cluster, idle, busy);
  check_trial(cluster, exempt, unmeasured);
}

Test(stored_alerts, each_rule_fires_when_it_should) {
  require_contains(output_of("promtool test rules " + source_path("test/data/alerts.yml")),
                   "SUCCESS");
  require_equal(
      output_of("grep -oP 'alertname: \\K\\w+' " + source_path("test/data/alerts.yml") + " | uniq"),
      output_of("grep -oP 'alert: \\K\\w+' " + source_path("contrib/prometheus/gpuidx.rules.yml")));
}

}  // namespace gpuidx::test
