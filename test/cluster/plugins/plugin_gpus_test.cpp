// Which GPUs the plugin records, against what each node's Prolog was given.

#include <random>

#include "base/host_list.h"
#include "support/check.h"
#include "support/delivered.h"

namespace gpuidx::test {
namespace {

std::string of_job(const std::string& job, const std::string& filter) {
  return fmt::format(".[] | select(.jobid == {}) | {}", job, filter);
}

const std::string kSortedIds = ".gpu_ids | sort | join(\" \")";

// For a job with several types on a node, Slurm tells the Prolog of only one; the job knows better.
const std::string kNoteOwnGpus = "echo $SLURM_JOB_GPUS >own-gpus";

void finish(const Cluster& cluster) {
  cluster.wait_until_no_jobs();
  cluster.wait_until_delivered();
}

// "n1_gpu0 n1_gpu2" for each job, from the table that people read.
std::map<std::string, std::string> ids_in_table(const std::string& table) {
  std::map<std::string, Strings> ids;
  for (const std::string& line : lines_of(table)) {
    const auto cells = split(line, '|');
    Strings& of_this_job = ids[std::string(cells.at(0))];
    if (cells.at(2).find_first_of("0123456789") != 0) continue;
    for (const std::string& index : lines_of(output_of(
             fmt::format("tr , '\\n' <<<{} | awk -F- '{{ for (i = $1; i <= $NF; i++) print i }}'",
                         cells[2])))) {
      of_this_job.push_back(fmt::format("{}_gpu{}", cells[1], index));
    }
  }
  std::map<std::string, std::string> joined;
  for (auto& [job, list] : ids) {
    std::sort(list.begin(), list.end());
    joined[job] = join(list, " ");
  }
  return joined;
}

}  // namespace

Test(plugin_gpus, a_random_mix_and_an_uneven_spread_match_the_prologs_in_both_stores) {
  const Cluster cluster;
  const std::string index = new_index_url();
  cluster.set("JobCompLoc", index + "/_doc");
  // 19 nodes of three types with 109 GPUs, in no order and with mixed padding.
  const Strings names = {"n10", "n9", "n02",   "n1",    "n001", "b-7", "a3", "n11", "z1", "n3",
                         "c10", "c9", "r2n01", "r1n02", "solo", "n4",  "a2", "n5",  "n6"};
  std::map<std::string, std::string> type_of;
  for (size_t i = 0; i < names.size(); ++i) {
    type_of[names[i]] = Strings{"a100", "v100", "t4"}[i % 3];
    cluster.add_gpu_node(names[i], i % 3 == 0 ? 7 : i % 3 == 1 ? 6 : 4, type_of[names[i]]);
  }
  cluster.up();

  // A node may never run the Prolog of a job that has already ended.
  const std::string after_prologs =
      R"(until [ $(grep -c "^$SLURM_JOB_ID " ../prolog.log) -ge $SLURM_JOB_NUM_NODES ]; do sleep 0.1; done)";
  const std::string spread = cluster.submit("-N19 -G100", after_prologs);
  std::mt19937 random(20260301);
  for (int i = 0; i < 24; ++i) {
    const unsigned nodes = 1 + random() % 3;
    const Strings shapes = {fmt::format("-N{} --gres=gpu:{}", nodes, 1 + random() % 4),
                            fmt::format("-N{} -G{}", nodes, nodes + random() % 3),
                            fmt::format("--gres=gpu:v100:{}", 1 + random() % 6),
                            fmt::format("-N{} --exclusive", nodes),
                            "--array=1-3 --gres=gpu:2",
                            "-n2"};
    cluster.submit(
        shapes[random() % shapes.size()],
        fmt::format("{}; sleep 0.{}; exit {}", after_prologs, random() % 9, random() % 2));
  }
  finish(cluster);

  std::map<std::string, std::string> truth;
  size_t gpus = 0;
  for (const std::string& job : lines_of(cluster.output_of("squeue -h -t all -r -o %A"))) {
    truth[job] = prolog_gpu_ids(cluster, job);
    gpus += split(truth[job], ' ').size();
  }
  require(truth.size() >= 25, "the mix did not run");
  Strings expected;
  for (const auto& [job, ids] : truth) expected.push_back(job + " " + ids);
  require_equal(lines_of(query_jobs(index, "sort_by(.jobid | tostring) | .[] | \"\\(.jobid) \\(" +
                                               kSortedIds + ")\"")),
                expected);
  require_equal(lines_of(query_gpu_documents(index, "length")), {std::to_string(gpus)});
  require_equal(
      query_gpu_documents(index, "map(select(.jobid == " + spread +
                                     ") | \"\\(.node)_gpu\\(.gpu_index)\") | sort | join(\" \")"),
      truth[spread]);

  std::map<std::string, size_t> totals;
  for (const auto& [node, indices] : cluster.prolog_gpus(spread)) {
    totals[type_of[node]] += split(indices, ',').size();
  }
  require_equal(query_jobs(index, of_job(spread, ".gpu_tres")),
                fmt::format("gres/gpu=100,gres/gpu:a100={},gres/gpu:t4={},gres/gpu:v100={}",
                            totals["a100"], totals["t4"], totals["v100"]));

  const std::string table = "gpuidx jobs -S now-1day -nP -o JobIDRaw,Node,IDX";
  require_equal(ids_in_table(cluster.output_of(table)), truth);
  cluster.output_of("gpuidx export -S now-1day | gpuidx import --store ./copy -");
  require_equal(ids_in_table(cluster.output_of(table + " --store ./copy")), truth);
}

Test(plugin_gpus, interleaved_types_are_the_nodes_and_not_slurms_labels) {
  const Cluster cluster;
  cluster.add_node(
      "mix", "gpu:gtx:2,gpu:rtx:2",
      {"Name=gpu Type=gtx File=%d/nvidia[0,2]", "Name=gpu Type=rtx File=%d/nvidia[1,3]"});
  for (int i = 0; i < 4; ++i) {
    cluster.append("fake_gpus.conf",
                   fmt::format("{}|16|(null)|(null)|{}/nvidia{}|(null)|nvidia_gpu_env",
                               i % 2 == 0 ? "gtx" : "rtx", cluster.path("dev"), i));
  }
  cluster.up();
  const std::string first = cluster.start_job("--gres=gpu:1");
  const std::string middle = cluster.submit("-G2", kNoteOwnGpus);
  cluster.wait_for_state(middle, "COMPLETED");
  require_equal(cluster.output_of("cat own-gpus"), "1,2");
  cluster.release(first);
  const std::string typed = cluster.submit("--gres=gpu:rtx:2", kNoteOwnGpus);
  cluster.wait_for_state(typed, "COMPLETED");
  require_equal(cluster.output_of("cat own-gpus"), "1,3");
  const std::string all = cluster.submit("-G4");
  finish(cluster);

  const std::string types = ".gpu_alloc | map(\"\\(.type):\\(.idx)\") | sort | join(\" \")";
  require_equal(query_history(cluster, of_job(middle, types)), "gtx:2 rtx:1");
  require_equal(query_history(cluster, of_job(first, types)), "gtx:0");
  require_equal(query_history(cluster, of_job(typed, types)), "rtx:1,3");
  require_equal(query_history(cluster, of_job(all, types)), "gtx:0,2 rtx:1,3");
}

Test(plugin_gpus, shares_slices_counts_and_long_lists) {
  const Cluster cluster;
  cluster.add_node("shards", "gpu:a100:2,shard:12",
                   {"Name=gpu Type=a100 File=%d/nvidia[0-1]", "Name=shard Count=4 File=%d/nvidia0",
                    "Name=shard Count=8 File=%d/nvidia1"});
  cluster.add_node("mps", "gpu:v100:2,mps:200",
                   {"Name=gpu Type=v100 File=%d/nvidia[0-1]", "Name=mps Count=200"});
  cluster.add_node("mig", "gpu:a100_1g.5gb:2,gpu:a100_3g.20gb:1",
                   {"Name=gpu Type=a100_1g.5gb File=%d/nvidia[0-1]",
                    "Name=gpu Type=a100_3g.20gb File=%d/nvidia4"});
  cluster.add_node("free", "gpu:no_consume:2", {"Name=gpu File=%d/nvidia[0-1]"});
  cluster.add_node("plain", "gpu:2,nic:2",
                   {"Name=gpu File=%d/nvidia[0-1]", "Name=nic File=%d/nvidia[4-5]"});
  // Its even indices are one type's, and too many for scontrol to print.
  Strings cards;
  for (int i = 0; i < 96; ++i) {
    cards.push_back(
        fmt::format("Name=gpu Type=x File=%d/nvidia{} Cores={}", i, i % 2 == 0 ? "0-7" : "8-15"));
  }
  cluster.add_node("wide", "gpu:x:96", cards);
  cluster.output_of("sed -i '/^NodeName=wide/s/CPUs=16/Sockets=2 CoresPerSocket=8/' $SLURM_CONF");
  cluster.up();

  const std::string shard = cluster.submit("-w shards --gres=shard:3");
  const std::string big_shard = cluster.submit("-w shards --gres=shard:6");
  const std::string mps = cluster.submit("-w mps --gres=mps:25");
  const std::string slices = cluster.submit("-w mig --gres=gpu:3", kNoteOwnGpus);
  const std::string unconsumed = cluster.submit("-w free --gres=gpu:1");
  const std::string with_nic = cluster.submit("-w plain --gres=gpu:1,nic:2");
  const std::string nic_only = cluster.submit("-w plain --gres=nic:1");
  const std::string wide =
      cluster.submit("-w wide --gres=gpu:48 --sockets-per-node=1 --gres-flags=enforce-binding");
  const std::string exclusive = cluster.submit("-w shards --exclusive");
  const std::string never_ran = cluster.submit("-H -G1");
  cluster.output_of("scancel " + never_ran);
  cluster.output_of(
      "printf '#!/bin/sh\\n#SBATCH -w plain -G2\\n#SBATCH hetjob\\n#SBATCH -w mps -G1\\n' | sbatch "
      "-o /dev/null");
  finish(cluster);

  const std::string het =
      query_history(cluster, "map(select(.het_job_id > 0)) | sort_by(.het_job_offset) | .[].jobid");
  require_equal(lines_of(het).size(), 2);
  for (const std::string& job : {shard, big_shard, mps, unconsumed, with_nic, wide, exclusive,
                                 lines_of(het)[0], lines_of(het)[1]}) {
    require(!prolog_gpu_ids(cluster, job).empty(), "the Prolog of job " + job + " saw no GPU");
    require_equal(query_history(cluster, of_job(job, kSortedIds)), prolog_gpu_ids(cluster, job));
  }
  require_equal(cluster.output_of("cat own-gpus"), "0,1,2");
  require_equal(query_history(cluster, of_job(slices, kSortedIds)), "mig_gpu0 mig_gpu1 mig_gpu2");
  const std::string share = ".gpu_alloc[] | [.gres, .type, .share]";
  require_equal(query_history(cluster, of_job(shard, share)),
                fmt::format(R"(["shard","a100",{}])",
                            prolog_gpu_ids(cluster, shard) == "shards_gpu0" ? 0.75 : 0.375));
  require_equal(query_history(cluster, of_job(big_shard, share)), R"(["shard","a100",0.75])");
  require_equal(query_history(cluster, of_job(mps, share)), R"(["mps","v100",0.25])");
  require_equal(query_history(cluster, of_job(exclusive, share)), R"(["gpu","a100",null])");
  require_equal(query_history(cluster, of_job(slices, ".gpu_tres")),
                "gres/gpu=3,gres/gpu:a100_1g.5gb=2,gres/gpu:a100_3g.20gb=1");
  require_equal(query_history(cluster, of_job(with_nic, "[.gpu_tres, .gpu_types]")),
                R"(["gres/gpu=1",[]])");
  require_equal(query_history(cluster, of_job(wide, ".gpu_alloc[0].idx | length > 128")), "true");
  for (const std::string& job : {nic_only, never_ran}) {
    require_equal(query_history(cluster, of_job(job, "[.gpu_count, .gpu_alloc]")), "[0,[]]");
  }
  require_equal(query_history(cluster, "map(.incomplete // empty)"), "[]");
}

Test(plugin_gpus, gpus_without_device_files_are_counted) {
  const Cluster cluster;
  // slurmd drops GPUs that have no file, so only a node that has not yet come up has them.
  cluster.add_node("n1", "gpu:k80:4", {});
  cluster.output_of("sed -i '/^NodeName=n1/s/$/ State=CLOUD/' $SLURM_CONF");
  for (const char* key : {"SuspendProgram", "ResumeProgram"}) cluster.set(key, "/bin/true");
  cluster.set("SuspendTime", "600");
  cluster.act("start slurmctld");
  const std::string job = cluster.submit("--gres=gpu:3");
  cluster.wait_for_state(job, "CONFIGURING");
  cluster.output_of("scancel " + job);
  cluster.wait_until_delivered();
  require_equal(query_history(cluster, of_job(job, "[.gpu_alloc, .gpu_ids, .gpu_count]")),
                R"([[{"node":"n1","gres":"gpu","type":"k80","count":3}],[],3])");
}

Test(plugin_gpus, a_wide_job_has_each_node_s_own_gpus_whether_or_not_they_are_alike) {
  const Cluster cluster;
  const std::string port = cluster.act("port");
  cluster.add_gpu_node("n0", 4, "a100");
  for (const auto& [nodes, type] :
       {std::pair("a[01-20]", "a100"), std::pair("u[01-20]", ""), std::pair("v[01-04]", "v100")}) {
    const bool is_typed = *type != '\0';
    for (const std::string& node : expand_hosts(nodes)) {
      cluster.append(
          "slurm.conf",
          fmt::format("NodeName={} NodeAddr=127.0.0.1 Port={} CPUs=8 Gres=gpu:{}{}4 State=CLOUD",
                      node, port, type, is_typed ? ":" : ""));
    }
    cluster.append("gres.conf",
                   fmt::format("NodeName={} Name=gpu {}{} File={}", nodes, is_typed ? "Type=" : "",
                               type, cluster.path("dev/nvidia[0-3]")));
  }
  for (const char* key : {"SuspendProgram", "ResumeProgram"}) cluster.set(key, "/bin/true");
  cluster.set("SuspendTime", "600");
  cluster.act("start slurmctld");
  const auto start = [&](const std::string& options) {
    std::string job = cluster.submit(options);
    cluster.wait_for_state(job, "CONFIGURING");
    return job;
  };
  const auto held_by = [&](const std::string& job) {
    cluster.output_of("scancel " + job);
    cluster.wait_until_delivered();
    return query_history(
        cluster,
        of_job(
            job,
            R"jq(.gpu_alloc | group_by([.type, .idx]) | map("\(length) \(.[0].type) \(.[0].idx) \(.[-1].node)"))jq"));
  };
  const Strings jobs{start("-w a[01-20] --gres=gpu:1"), start("-w u[01-20] --gres=gpu:1"),
                     start("-w a07 --gres=gpu:1"),      start("-w a[01-20] --gres=gpu:1"),
                     start("-w v[01-04] --gres=gpu:1"), start("-w u[01-20],v[01-04] --gres=gpu:1")};
  require_equal(held_by(jobs[0]), R"(["20 a100 0 a20"])");
  require_equal(held_by(jobs[1]), R"(["20 null 0 u20"])");
  require_equal(held_by(jobs[3]), R"(["19 a100 1 a20","1 a100 2 a07"])");
  require_equal(held_by(jobs[5]), R"(["20 null 1 u20","4 v100 1 v04"])");
}

}  // namespace gpuidx::test
