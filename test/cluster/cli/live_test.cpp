// Running jobs, from a real slurmctld. The truth is what each node's Prolog saw.
#include <algorithm>

#include "base/index_list.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

using IndicesByNode = std::map<std::string, std::string>;

// Even indices are of type "even", which takes Slurm's autodetection.
void add_interleaved_node(const Cluster& cluster, const std::string& name, int count) {
  Strings files[2];
  for (int index = 0; index < count; ++index) {
    files[index % 2].push_back(std::to_string(index));
    cluster.append("fake_gpus.conf",
                   fmt::format("{}|16|(null)|(null)|{}{}|(null)|nvidia_gpu_env",
                               index % 2 == 0 ? "even" : "odd", cluster.path("dev/nvidia"), index));
  }
  cluster.add_node(name, fmt::format("gpu:even:{0},gpu:odd:{0}", count / 2),
                   {fmt::format("Name=gpu Type=even File=%d/nvidia[{}]", join(files[0], ",")),
                    fmt::format("Name=gpu Type=odd File=%d/nvidia[{}]", join(files[1], ","))});
}

IndicesByNode running_gpus(const Cluster& cluster, const std::string& job) {
  std::map<std::string, Indices> merged;
  for (const std::string& row :
       lines_of(cluster.output_of("gpuidx jobs -nP -s R -o Node,IDX -j " + job))) {
    const auto cells = split(row, '|');
    if (cells.at(1) == "?") continue;
    for (const uint32_t index : parse_indices(cells[1]))
      merged[std::string(cells[0])].push_back(index);
  }
  IndicesByNode gpus;
  for (auto& [node, indices] : merged) {
    std::sort(indices.begin(), indices.end());
    gpus[node] = format_indices(indices);
  }
  return gpus;
}

IndicesByNode prolog_indices(const Cluster& cluster, const std::string& job) {
  IndicesByNode gpus;
  for (const auto& [node, list] : cluster.prolog_gpus(job)) {
    if (!list.empty()) gpus[node] = format_indices(parse_indices(list));
  }
  return gpus;
}

Strings who_says(const Cluster& cluster, const std::string& arguments) {
  return lines_of(cluster.output_of("gpuidx who -nP " + arguments));
}

void check_shrinking(const Cluster& cluster, const std::string& kept) {
  const std::string job = cluster.start_job("-N4 -w b1,b2,b3,b10 --exclusive");
  IndicesByNode truth = prolog_indices(cluster, job);
  require_equal(running_gpus(cluster, job), truth);
  cluster.output_of(fmt::format("scontrol update job={} NodeList={}", job, kept));
  const bool lost_gpus = kept.find("b3") == std::string::npos;
  if (lost_gpus) truth.erase("b3");
  // Slurm does not shift its lists when a node without GPUs leaves: right or unknown, never wrong.
  const IndicesByNode left = running_gpus(cluster, job);
  if (lost_gpus || !left.empty()) require_equal(left, truth);
  require_equal(cluster.output_of("gpuidx jobs --json -s R -j " + job + " | jq .[0].gpu_count"),
                lost_gpus ? "5" : "6");
  require(!contains(who_says(cluster, "-o Status b1,b10"), "free"), "none of its GPUs is free");
  cluster.release(job);
  cluster.wait_for_state(job, "COMPLETED");
}

void check_history_outlives_the_controller(const Cluster& cluster, const std::string& finished) {
  const Scratch elsewhere;
  Run foreign = make_run(900, now() - 1, now(), "n1:0");
  foreign.cluster = "other";
  store_runs(elsewhere.path(), {foreign});
  const std::string ask_foreign =
      "gpuidx jobs -nP -S now-1hour -o JobID --store " + elsewhere.path();
  require_equal(cluster.output_of(ask_foreign), "900");
  require_contains(cluster.run("gpuidx who --store " + elsewhere.path()).err, "not of lab");

  cluster.act("stop slurmctld");
  const std::string ask = "GPUIDX_SLURM_TIMEOUT=1 gpuidx jobs -nP -o State -j " + finished;
  const Result dead = cluster.run(ask);
  require_contains(dead.out, "COMPLETED");
  require_contains(dead.err, "running jobs are missing");
  require_equal(dead.status, 3);
  require_equal(cluster.run(ask_foreign).err, "");
  cluster.append("slurm.conf", "NoSuchSetting=1");
  require_equal(cluster.run(ask).out, dead.out);
  require_contains(cluster.run(ask).err, "running jobs are missing");
  const Result who = cluster.run("gpuidx who");
  require_equal(who.status, 1);
  require_equal(who.out, "");
}

}  // namespace

Test(live, running_jobs_hold_what_their_prologs_saw) {
  const Cluster cluster;
  cluster.add_gpu_node("b1", 2, "a100");
  cluster.add_node("b2", "", {});
  cluster.add_gpu_node("b3", 1, "v100");
  cluster.add_gpu_node("b10", 3);
  cluster.add_node("shared", "gpu:2,shard:8",
                   {"Name=gpu File=%d/nvidia[0-1]", "Name=shard Count=8"});
  cluster.add_gpu_node("a1", 4, "a100");  // first by name, last in slurm.conf
  cluster.up();
  check_shrinking(cluster, "b1,b2,b10");
  check_shrinking(cluster, "b1,b3,b10");

  const std::string first = cluster.start_job("-w a1 -G1");
  const std::string spread = cluster.start_job("-N2 -w a1,b10 --gpus-per-node=2");
  const std::string shard = cluster.start_job("-w shared --gres=shard:3");
  for (const std::string& job : {first, spread}) {
    require_equal(running_gpus(cluster, job), prolog_indices(cluster, job));
  }
  require_equal(cluster.output_of("gpuidx jobs -nP -o Node,GRES,GPUs -j " + shard),
                "shared|shard|0.75");

  cluster.output_of("scontrol update node=a1,b3 state=drain reason=fan");
  require_equal(who_says(cluster, "-o GPU,Status,JobID,NodeState a1:0,3 b3"),
                {"a1:0|held|" + first + "|draining", "a1:3|free||draining", "b3:0|down||drained"});
  require_contains(cluster.output_of("gpuidx who | tr -s ' '"),
                   fmt::format("a1 draining a100 {0} {1} {1} .\n", first, spread));
  for (const char* command : {"who a1:4", "who nowhere:0", "jobs --gpu a1:4"}) {
    const Result result = cluster.run(std::string("gpuidx ") + command);
    require_equal(result.status, 1);
    require_contains(result.err, "unknown GPU");
  }

  // The running job and its record are one run.
  const std::string ask = "gpuidx jobs -nP -o RunID,Node,IDX,Type -j " + first;
  const std::string while_running = cluster.output_of(ask);
  const std::string then = "--at uts" + cluster.output_of("date +%s; sleep 1");
  cluster.act("spawn watch bash -c '. ./env; exec gpuidx who -i 1 -nP -o GPU,Status a1:0'");
  const auto wait_for_watch = [&](const std::string& line) {
    wait_until("the watch shows " + line, [&] {
      return contains(lines_of(output_of("cat " + cluster.path("log/watch.out"))), line);
    });
  };
  wait_for_watch("a1:0|held");
  cluster.release(first);
  cluster.wait_for_state(first, "COMPLETED");
  wait_for_watch("a1:0|free");
  cluster.wait_until_delivered();
  require_equal(cluster.output_of(ask), while_running);
  require_equal(who_says(cluster, "-o JobID,State a1:0-1 " + then),
                {first + "|COMPLETED", spread + "|RUNNING"});
  check_history_outlives_the_controller(cluster, first);
}

Test(live, interleaved_types_long_lists_and_hidden_jobs) {
  const Cluster cluster;
  add_interleaved_node(cluster, "big", 112);
  cluster.set("PrivateData", "jobs");
  cluster.set("JobCompLoc", cluster.path("history"));
  cluster.up();
  // The Prolog of 24.11 sees only one of a job's types, so here the job itself tells the truth.
  const std::string mixed =
      cluster.submit("-G4", "echo $SLURM_JOB_GPUS >held; sleep 600", "nobody");
  wait_until("the job has started", [&] { return cluster.run("test -s held").status == 0; });
  require_equal(cluster.output_of("cat held"), "0,1,2,3");
  require_equal(cluster.output_of("gpuidx jobs -nP -o IDX,Type -j " + mixed), "0,2|even\n1,3|odd");

  // 4,6,...,110 is longer than Slurm prints.
  const std::string many = cluster.start_job("-G even:54");
  require_equal(cluster.output_of("gpuidx jobs --json -j " + many + " | jq .[0].gpu_count"), "54");
  const Indices truth = parse_indices(cluster.prolog_gpus(many).at("big"));
  const Indices known = parse_indices(running_gpus(cluster, many).at("big"));
  require(
      known.size() > 30 && std::includes(truth.begin(), truth.end(), known.begin(), known.end()),
      "only indices that the job holds: " + show(known));
  require_contains(cluster.output_of("gpuidx jobs -o Incomplete -j " + many), "cuts long lists");

  // A copy, since the build directory may be closed to other users.
  cluster.output_of("cp $(command -v gpuidx) .");
  const std::string as_nobody =
      "setpriv --reuid=nobody --regid=$(id -g nobody) --clear-groups ./gpuidx ";
  const Strings seen = lines_of(cluster.output_of(as_nobody + "who -nP -o Status,JobID"));
  require_equal(seen.at(0), "held|" + mixed);
  require_equal(seen.at(4), "in_use|");
  for (const uint32_t index : truth) {
    require(seen.at(index) == "in_use|" || seen[index] == "unknown|", "hidden, but " + seen[index]);
  }
  const Scratch open_store;
  store_runs(open_store.path(), {make_run(900, now() - 1, now(), "big:0")});
  cluster.output_of("chmod -R a+rX " + open_store.path());
  const Result jobs =
      cluster.run(as_nobody + "jobs -s R -nP -o JobID --store " + open_store.path());
  require_equal(jobs.out, mixed + "\n" + mixed + "\n");
  require_contains(jobs.err, "PrivateData hides them");
}

}  // namespace gpuidx::test
