// gpuidx-node under a real cluster. Only the cards are stand-ins.

#include "support/collector_cluster.h"

namespace gpuidx::test {
namespace {

void put_amd_card(const CollectorCluster& cluster, int render, int percent) {
  const auto put = [&](const std::string& file, const std::string& text) {
    cluster.put("amd", fmt::format("class/drm/renderD{}/device/{}", render, file), text + "\n");
  };
  put("gpu_busy_percent", std::to_string(percent));
  put("unique_id", fmt::format("id{}", render));
  put("uevent", fmt::format("DRIVER=amdgpu\nPCI_SLOT_NAME=0000:{:x}:00.0", render));
  put("mem_info_vram_used", "2147483648");
  put("hwmon/hwmon3/power1_average", "200000000");
  put(fmt::format("drm/renderD{}/dev", render), "");
  cluster.output_of(fmt::format("ln -s /dev/null ../dev/renderD{}", render));
}

}  // namespace

Test(collector, finds_the_right_card_without_autodetection) {
  const CollectorCluster cluster;
  // Slurm regroups these by type, so IDX 0 to 3 are the minors 0, 2, 1 and 3.
  cluster.add_node("mixed", "gpu:a:2,gpu:b:2",
                   {"Name=gpu Type=a File=%d/nvidia0", "Name=gpu Type=b File=%d/nvidia1",
                    "Name=gpu Type=a File=%d/nvidia2", "Name=gpu Type=b File=%d/nvidia3"});
  cluster.add_node("amd", "gpu:2", {"Name=gpu File=%d/renderD129", "Name=gpu File=%d/renderD128"});
  cluster.add_gpu_node("odd", 2);
  cluster.put_shuffled_cards("mixed");
  put_amd_card(cluster, 128, 28);
  put_amd_card(cluster, 129, 29);
  cluster.put("odd", "cards", "0 GPU-m0\n5 GPU-m5\n");
  cluster.put("odd", "load0", "0 0 50 mig");
  cluster.up();

  cluster.wait_for_directory_store();
  for (const char* node : {"mixed", "amd", "odd"}) cluster.start_collector(node);
  // Slurm 24.11 tells the Prolog only the GPUs of one type.
  const std::string all = cluster.start_job("-w mixed --gres=gpu:4");
  cluster.expect("usage -j " + all, "map(.util_max // .unmeasured)",
                 cluster.prolog_gpus(all).at("mixed") == "2,3"
                     ? R"(["unobserved","unobserved",20,40])"
                     : "[10,30,20,40]");
  cluster.release(all);
  // It counts from 0, as under ConstrainDevices.
  const std::string first = cluster.submit(
      "-w mixed --gres=gpu:b:1", "echo $$ >first.pid; exec env CUDA_VISIBLE_DEVICES=0 sleep 600");
  wait_until("its Prolog has run", [&] { return !cluster.prolog_gpus(first).empty(); });
  require_equal(cluster.prolog_gpus(first).at("mixed"), "2");
  std::string rest = cluster.start_job("-w mixed --gres=gpu:a:2");
  rest += "," + cluster.start_job("-w mixed --gres=gpu:b:1");
  const std::string odd = cluster.start_job("-w odd --gres=gpu:2");
  // It never starts a process on its node.
  const std::string bare = cluster.output_of(
      "salloc --no-shell -w amd --gres=gpu:1 2>&1 | grep -oP 'Granted job allocation \\K[0-9]+'");

  cluster.expect_cards(first, "2 GPU-m1 20");
  cluster.expect_cards(rest, "0 GPU-m0 10, 1 GPU-m2 30, 3 GPU-m3 40");
  cluster.expect_cards(bare, "0 id129 29");
  cluster.expect("usage -j " + bare,
                 "map([.mem_max_bytes, (.energy_joules / .sampled_seconds | round)])",
                 "[[2147483648,200]]");
  cluster.expect("usage -j " + odd, "map([.unmeasured, .idle_seconds])",
                 R"([["partitioned",null],["unmapped",null]])");
  require_contains(cluster.collector_log("odd"), "unsure which card odd:1 is");

  // Where nothing confines it, a job may follow CUDA's numbers onto a neighbour's card.
  cluster.put("mixed", "pid2", cluster.output_of("cat first.pid"));
  cluster.put("mixed", "load2", "99 2000 100");
  cluster.expect(fmt::format("usage -j {},{}", first, rest), "map([.unmeasured, .util_max])",
                 R"([["misplaced",20],[null,10],["misplaced",30],[null,40]])");

  // A card is swapped while the collector is down; the others get no new record.
  cluster.act("stop collector-mixed");
  cluster.put("mixed", "cards", "2 GPU-new\n3 GPU-m3\n0 GPU-m0\n1 GPU-m1\n");
  cluster.start_collector("mixed");
  const std::string cards =
      R"jq(gpuidx export | jq -r 'select(.kind == "card" and .node == "mixed") | "\(.gpu_index) \(.gpu_uuid) \(.pci_address) \(.device_file[-7:])"' | sort)jq";
  wait_until("the new card is stored",
             [&] { return lines_of(cluster.output_of(cards)).size() >= 5; });
  require_equal(lines_of(cluster.output_of(cards)),
                {"0 GPU-m0 0000:30:00.0 nvidia0", "1 GPU-m2 0000:10:00.0 nvidia2",
                 "1 GPU-new 0000:10:00.0 nvidia2", "2 GPU-m1 0000:40:00.0 nvidia1",
                 "3 GPU-m3 0000:20:00.0 nvidia3"});
}

Test(collector, finds_the_right_card_with_autodetection_and_outlives_sick_ones) {
  const CollectorCluster cluster;
  cluster.set("JobCompLoc", new_index_url());
  cluster.add_node("auto", "gpu:a:2,gpu:b:2", {});
  // Slurm's stand-in for NVML, whose order it reads from the links: IDX 0 to 3 are 2, 3, 0 and 1.
  for (const char* card : {"a|16|(null)|0,0,-1,0|{}0", "b|16|(null)|0,0,0,-1|{}1",
                           "a|16|(null)|-1,0,0,0|{}2", "b|16|(null)|0,-1,0,0|{}3"}) {
    cluster.append("fake_gpus.conf", fmt::format(fmt::runtime(card), cluster.path("dev/nvidia")) +
                                         "|(null)|nvidia_gpu_env");
  }
  cluster.put_shuffled_cards("auto");
  cluster.up();
  cluster.submit("");  // so that the job index exists
  cluster.start_collector("auto");
  const std::string first = cluster.start_job("--gres=gpu:a:2");
  const std::string second = cluster.start_job("--gres=gpu:b:2");
  cluster.expect_cards(first, "0 GPU-m2 30, 2 GPU-m0 10");
  cluster.expect_cards(second, "1 GPU-m3 40, 3 GPU-m1 20");

  // Autodetection would now skip a card and number the rest anew, but slurmd keeps its numbers.
  cluster.act("stop collector-auto");
  cluster.output_of("sed -i /nvidia3/d ../fake_gpus.conf");
  cluster.put("auto", "load1", "21 1000 100");
  cluster.start_collector("auto");
  cluster.expect_cards(second, "1 GPU-m3 40, 3 GPU-m1 21");

  cluster.put("auto", "load2", "0 0 0 hung");
  cluster.put("auto", "xid3", "79");
  cluster.put("auto", "load3", "0 0 0 lost");
  wait_until("both are noticed", [&] {
    const std::string log = cluster.collector_log("auto");
    return log.find("does not answer") != std::string::npos &&
           log.find("card lost") != std::string::npos;
  });
  cluster.put("auto", "load0", "77 1000 100 old");
  cluster.expect_cards(first, "0 GPU-m2 30, 2 GPU-m0 77");
  cluster.act("stop collector-auto");
  cluster.expect(fmt::format("usage -j {},{}", first, second),
                 "map([.unmeasured, .idle_seconds, .xids])",
                 R"([["unreadable",0,null],[null,0,null],["unreadable",0,[79]],[null,0,null]])");
}

Test(collector, believes_nothing_in_a_jobs_environment) {
  const CollectorCluster cluster;
  cluster.add_node("forge", "gpu:a:2,gpu:b:2",
                   {"Name=gpu Type=a File=%d/nvidia[0-1]", "Name=gpu Type=b File=%d/nvidia[2-3]"});
  cluster.up();
  const auto forge = [&](const std::string& options, const std::string& gpus) {
    std::string job =
        cluster.submit(options,
                       fmt::format("exec env SLURM_JOB_GPUS={} SLURM_JOB_USER=daemon sh -c 'touch "
                                   "forged-$SLURM_JOB_ID; exec sleep 600'",
                                   gpus),
                       "nobody");
    wait_until("it has forged", [&] { return cluster.run("test -e forged-" + job).status == 0; });
    return job;
  };
  forge("--gres=gpu:a:1", "0,1");  // older than the hook, so no Prolog has told of it
  cluster.wait_for_directory_store();
  cluster.start_collector("forge");
  cluster.act("stop collector-forge");
  const std::string forger = forge("--gres=gpu:b:1", "1,2,3");
  const std::string honest = cluster.start_job("--gres=gpu:a:1");
  cluster.start_collector("forge");
  cluster.expect("usage -j " + honest, "map([.gpu_index, .sampled_seconds >= 4])", "[[1,true]]");
  cluster.act("stop collector-forge");
  require_equal(
      lines_of(cluster.output_of(
          R"jq(gpuidx export | jq -r 'select(.kind == "usage") | "\(.jobid) \(.username) \(.gpu_index) \(.unmeasured)"' | sort -u)jq")),
      {forger + " nobody 2 null", honest + " root 1 null"});
}

Test(collector, waits_for_the_driver_and_follows_a_slurmd_without_a_pid_file) {
  const CollectorCluster cluster;
  cluster.add_node("boot", "gpu:2", {"Name=gpu File=%d/nvidia0", "Name=gpu File=%d/nvidia1"});
  cluster.set("SlurmdPidFile", cluster.path("absent/slurmd.pid"));  // as under --systemd
  cluster.put("boot", "bus/pci/devices/0000:10:00.0/vendor", "0x10de\n");
  cluster.up();
  cluster.wait_for_directory_store();
  cluster.start_collector("boot");
  cluster.wait_for_log("boot", "nvmlInit_v2 failed");
  cluster.put_shuffled_cards("boot");
  const std::string before = cluster.start_job("--gres=gpu:1");
  cluster.expect_cards(before, "0 GPU-m0 10");
  cluster.release(before);
  cluster.wait_until_no_jobs();

  // The running slurmd has not read this, and the next one has.
  cluster.output_of("sed -i s/nvidia0/nvidia2/ ../gres.conf");
  cluster.wait_for_log("boot", "restart slurmd");
  cluster.act("stop slurmd-boot");
  cluster.act("start slurmd-boot");
  cluster.wait_for_log("boot", "nvidia2 (GPU-m2");
  cluster.expect_cards(cluster.start_job("--gres=gpu:1"), "0 GPU-m2 30");
}

Test(collector, keeps_slurmd_g_away_from_the_running_slurmds_things) {
  const CollectorCluster cluster;
  cluster.add_gpu_node("calm", 1);
  cluster.up();
  cluster.wait_for_directory_store();
  // A slurmd that turned to the site's cgroup plugin would now fail.
  cluster.output_of("echo CgroupPlugin=cgroup/absent >../cgroup.conf");
  require(cluster.run("slurmd -G -D -N calm").status != 0, "a plain slurmd -G fails");
  cluster.act("stop slurmd-calm");
  // auth/slurm would replace the machine's own socket, so only the switch against that is checked.
  cluster.output_of(
      R"sh(mkdir bin; printf '#!/bin/sh\necho $SLURM_CONFIG_FETCH >%s\nexec %s "$@"\n' "$PWD/fetch" "$(command -v slurmd)" >bin/slurmd)sh");
  cluster.output_of(
      R"(chmod +x bin/slurmd; echo "PATH=$PWD/bin:\$PATH GPUIDX_SLURM_PREFIX=" >>../env)");
  const std::string traces =
      "stat -c '%n %y' ../cgroup.conf ../slurm.conf ../log/slurmd-calm.log ../spool/calm "
      "../spool/calm/*";
  const std::string before = cluster.output_of(traces);
  cluster.start_collector("calm");
  cluster.wait_for_log("calm", "nvidia0 (GPU-calm-0");
  require_equal(cluster.output_of(traces), before);
  require_equal(cluster.output_of("cat fetch"), "1");
}

Test(collector, knows_parts_of_cards_and_cards_that_tell_no_memory) {
  const CollectorCluster cluster;
  cluster.output_of(
      "for name in nvidia-cap147 nvidia-cap156 renderD129; do ln -s /dev/null ../dev/$name; done");
  cluster.add_node("mig", "gpu:3",
                   {"Name=gpu File=%d/nvidia0", "Name=gpu File=%d/nvidia-cap147",
                    "Name=gpu File=%d/nvidia-cap156"});
  cluster.put("mig", "cards", "1 GPU-cut\n0 GPU-whole\n");
  cluster.put("mig", "load0", "40 0 30 unified");
  cluster.put("mig", "load1", "0 0 50 mig");
  cluster.put("proc", "driver/nvidia-caps/mig-minors",
              "config 1\nmonitor 2\ngpu0/gi1/access 12\ngpu0/gi2/access 21\ngpu1/gi1/access 147\n"
              "gpu1/gi1/ci0/access 148\ngpu1/gi2/access 156\ngpu10/gi1/access 1362\n");
  // An MI300 in two partitions.
  cluster.add_node("amd", "gpu:2", {"Name=gpu File=%d/renderD128", "Name=gpu File=%d/renderD129"});
  put_amd_card(cluster, 128, 50);
  cluster.put("amd", "class/drm/renderD128/device/current_compute_partition", "DPX\n");
  cluster.put("amd", "class/drm/renderD129/device/uevent", "MODALIAS=platform:amdgpu_xcp_0\n");
  cluster.up();
  cluster.wait_for_directory_store();
  for (const char* node : {"mig", "amd"}) cluster.start_collector(node);
  const std::string whole = cluster.start_job("-w mig --gres=gpu:1");
  const std::string slices =
      cluster.submit("-w mig --gres=gpu:2", "echo $$ >slices.pid; exec sleep 600");
  const std::string halves = cluster.start_job("-w amd --gres=gpu:2");
  cluster.expect(fmt::format("usage -j {},{}", slices, halves),
                 "map([.unmeasured, .util_max]) | unique", R"([["partitioned",null]])");
  cluster.expect("usage -j " + whole, "map([.util_max, .mem_max_bytes, .mem_total_bytes])",
                 "[[40,null,null]]");
  const std::string cards =
      R"jq(gpuidx export | jq -r 'select(.kind == "card" and .node == "mig") | "\(.gpu_index) \(.gpu_uuid) \(.pci_address)"' | sort)jq";
  wait_until("the cards are stored",
             [&] { return lines_of(cluster.output_of(cards)).size() >= 3; });
  require_equal(lines_of(cluster.output_of(cards)),
                {"0 GPU-whole 0000:20:00.0", "1 GPU-cut 0000:10:00.0", "2 GPU-cut 0000:10:00.0"});

  // No change in memory announces a process on such a card.
  cluster.put("mig", "pid0", cluster.output_of("cat slices.pid"));
  cluster.expect("usage -j " + whole, "map(.unmeasured)", R"(["misplaced"])");
}

Test(collector, follows_jobs_through_their_lives) {
  const CollectorCluster cluster;
  cluster.set("JobAcctGatherType", "jobacct_gather/linux");
  cluster.add_gpu_node("life", 4);
  cluster.add_node("shards", "gpu:1,shard:2", {"Name=gpu File=%d/nvidia0", "Name=shard Count=2"});
  cluster.up();
  cluster.wait_for_directory_store();
  for (const char* node : {"life", "shards"}) cluster.start_collector(node);
  const std::string job = cluster.start_job("-w life --gres=gpu:2");
  const std::string requeued = cluster.start_job("-w life --gres=gpu:1");
  const std::string shard = cluster.start_job("-w shards --gres=shard:1");
  cluster.start_job("-w shards --gres=shard:1");
  require_equal(cluster.prolog_gpus(job).at("life"), "0,1");

  // First on its CPUs, then on one of its two GPUs.
  const std::string of_job = " -j " + job;
  cluster.expect("usage" + of_job, "map(.idle_seconds >= 3)", "[true,true]");
  cluster.expect("idle --running", "map(.idle_now_gpu_ids)",
                 R"([["life_gpu0","life_gpu1"],["life_gpu2"]])");
  cluster.expect("usage -j " + shard, "map([.unmeasured, .idle_seconds])", R"([["shared",null]])");
  cluster.expect("usage" + of_job,
                 ".[0] | [.total_cpus, .cpu_seconds >= 0, .host_mem_max_bytes > 0]",
                 "[1,true,true]");
  cluster.act("stop collector-life KILL");
  cluster.output_of("scontrol requeue " + requeued);
  cluster.wait_for_state(requeued, "PENDING");
  cluster.put("life", "load0", "90 8192 300");
  cluster.put("life", "load2", "60 1024 200");
  cluster.start_collector("life");
  cluster.expect("usage" + of_job, "map(.sampled_seconds - .idle_seconds >= 3)", "[true,false]");
  cluster.expect("idle --running", "map(.idle_now_gpu_ids)", R"([["life_gpu1"]])");
  cluster.restart_requeued(requeued);
  cluster.release(job);

  cluster.expect("usage" + of_job,
                 "map([.state, .util_max, .mem_max_bytes, .idle_first_seconds >= 3])",
                 R"([["COMPLETED",90,8589934592,true],["COMPLETED",0,0,true]])");
  cluster.expect("idle" + of_job, "map(.patterns)", R"([["some_gpus_unused","idle_at_start"]])");
  cluster.expect("usage -j " + requeued, "map([.state, .util_max])",
                 R"([["REQUEUED",0],["RUNNING",60]])");
  require_equal(cluster.output_of("sinfo -h -t drain -o %N"), "");
}

Test(collector, without_one_usage_shows_slurms_peak) {
  const CollectorCluster cluster;
  cluster.add_gpu_node("plain", 4);
  cluster.set("AccountingStorageTRES", "gres/gpu,gres/gpuutil");
  cluster.act("accounting");
  cluster.up();
  const std::string job = cluster.submit("--gres=gpu:4");
  wait_until("accounting has the step's end", [&] {
    return cluster.output_of("sacct -nP -o State -j " + job + ".batch") == "COMPLETED";
  });
  // Slurm gathers this figure only from a real card.
  cluster.output_of(
      "mariadb --no-defaults --socket=../mariadb/socket slurm_acct_db -e \"UPDATE lab_step_table "
      "SET "
      "tres_usage_in_tot = (SELECT CONCAT(id, '=180') FROM tres_table WHERE name = 'gpuutil')\"");
  cluster.expect("usage -j " + job, ".[0] | [.slurm_util_peak, .util_mean, .idle_seconds]",
                 "[45,null,null]");
  require_contains(cluster.output_of("gpuidx usage -j " + job), "peak 45% each");
}

}  // namespace gpuidx::test
