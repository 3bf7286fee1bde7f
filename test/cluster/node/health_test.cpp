// From a stand-in card's fault to health, who and card, through a real collector.

#include <chrono>
#include "support/collector_cluster.h"

namespace gpuidx::test {
namespace {

constexpr const char* kFindings = R"jq(map("\(.gpu_id // .node) \(.action)") | join(", "))jq";

}  // namespace

Test(health, a_free_card_falls_off_the_bus_and_a_collector_stops) {
  const CollectorCluster cluster;
  cluster.set("JobCompLoc", new_index_url());
  for (const char* node : {"h1", "h2"}) cluster.add_gpu_node(node, 2);
  cluster.put("h1", "cards", "1 GPU-b SN-B\n0 GPU-a SN-A\n");
  cluster.up();
  cluster.submit("");  // so that the job index exists
  require_equal(cluster.run("gpuidx health").status, 3);
  for (const char* node : {"h1", "h2"}) cluster.start_collector(node);
  cluster.expect("health --all", kFindings,
                 R"("h1_gpu0 none, h1_gpu1 none, h2_gpu0 none, h2_gpu1 none")");
  require_equal(cluster.output_of("gpuidx health"), "OK: 4 GPUs without a reported fault");

  // An application's fault asks nothing of the card.
  cluster.put("h1", "xid0", "13 1000");
  cluster.put("h2", "health1", "lanes 8");
  cluster.put("h2", "load1", "90 1000 300");
  cluster.expect("health", kFindings, R"("h2_gpu1 watch")");
  require_equal(cluster.run("gpuidx health").status, 1);

  cluster.act("stop collector-h2 KILL");
  cluster.put("h1", "xid1", "79");
  cluster.put("h1", "load1", "0 0 0 lost");
  cluster.expect("health", kFindings, R"("h1_gpu1 reboot, h2 unknown, h2_gpu1 watch")");
  const Result told = cluster.run("gpuidx health");
  require_equal(told.status, 2);
  require_contains(told.out, "Xid 79, fell off the bus");
  require_contains(told.out, "its collector is silent");
  cluster.expect("who h1", "map(.health)", R"([null,"reboot"])");
  require_contains(cluster.output_of("gpuidx who"), "!");

  // A store that does not exist shows that none is asked.
  const std::string local = "GPUIDX_STORE=/absent gpuidx health --local --jobs-dir ../jobs ";
  require_equal(cluster.run("SLURMD_NODENAME=h1 " + local).status, 2);
  require_contains(cluster.output_of(local + "h2"), "UNKNOWN");

  require_equal(cluster.output_of("sinfo -h -t drain -o %N"), "");
  cluster.output_of("{ gpuidx health || true; } | grep -o 'gpuidx drain .*' | sh");
  const std::string reason = cluster.output_of("sinfo -h -t drain -o '%N %E'");
  for (const char* part : {"h1 gpuidx: GPU IDX 1", "SN-B", "reboot"})
    require_contains(reason, part);
  cluster.expect("card h1:0", ".[0].events | map([.xid, .count])", "[[13,1000]]");
}

Test(health, the_kernels_log_adds_xids_once_and_only_a_card_that_must_go_fails_the_nodes_check) {
  const CollectorCluster cluster;
  cluster.add_gpu_node("h1", 3);
  cluster.up();
  cluster.wait_for_directory_store();
  const auto log_xid = [&](int bus, const char* text, int ago = 0) {
    const auto clock =
        std::chrono::steady_clock::now().time_since_epoch() - std::chrono::seconds(ago);
    cluster.append("gpus/dev/kmsg",
                   fmt::format("4,1,{},-;NVRM: Xid (PCI:0000:{}0:00): {}",
                               std::chrono::duration_cast<std::chrono::microseconds>(clock).count(),
                               bus, text));
  };
  make_directories(cluster.path("gpus/dev"), 0755);
  log_xid(1, "63, before the collector", 5);
  cluster.start_collector("h1");
  cluster.put("h1", "health2", "nvlinks 4");
  cluster.expect("health", kFindings, R"("h1_gpu0 watch")");
  log_xid(2, "31, pid=4711, name=python3, a page fault");
  cluster.put("h1", "xid1", "31");
  const std::string events = ".[0].events | map([.xid, .count, .pid])";
  cluster.expect("h1:1", events, "[[31,null,4711]]");
  cluster.output_of("sleep 2");
  cluster.put("h1", "health2", "nvlinks 3");
  cluster.expect("health h1:2", ".[0].cause", R"x("an NVLink went down (3 of 4 are up)")x");

  const std::string check =
      "GPUIDX_JOBS_DIR=../jobs " +
      output_of("grep -oP 'check_cmd_status -t 5 -r 0 \\K.*' " + source_path("doc/health.md"));
  require_contains(cluster.output_of(check), "WARNING");
  cluster.act("stop collector-h1");
  require_equal(cluster.run(check).status, 0);
  next_second();
  next_second();
  log_xid(3, "119, while no collector ran");
  cluster.start_collector("h1");
  cluster.expect("health", kFindings, R"("h1_gpu2 reset, h1_gpu0 watch")");
  require_equal(cluster.run(check).status, 2);
  cluster.expect("h1:0", events, "[[63,null,null]]");
  cluster.expect("h1:1", events, "[[31,null,4711]]");
}

Test(health, an_xid_waits_until_its_card_has_an_idx) {
  const CollectorCluster cluster;
  cluster.add_gpu_node("h1", 1);
  cluster.put_shuffled_cards("h1");
  cluster.put("h1", "xid0", "63");
  cluster.up();
  cluster.wait_for_directory_store();
  cluster.start_collector("h1");
  cluster.expect("health", kFindings, R"("h1_gpu0 watch")");

  cluster.output_of("sed -i s/nvidia0/nvidia2/ ../gres.conf");
  cluster.wait_for_log("h1", "restart slurmd");
  cluster.put("h1", "xid2", "48");
  cluster.wait_for_log("h1", "Xid 48 on GPU-m2");
  cluster.act("stop slurmd-h1");
  cluster.act("start slurmd-h1");
  cluster.expect("card GPU-m2", ".[0].events | map(.xid)", "[48]");
  require_contains(cluster.output_of("ls ../state/gpuidx/history/health/*"), ".node=h1.ndjson");
}

Test(health, a_new_recovery_action_is_seen_without_waiting_for_the_next_check) {
  const CollectorCluster cluster;
  cluster.add_gpu_node("h1", 1);
  cluster.up();
  cluster.wait_for_directory_store();
  cluster.put("h1", "cards", "0 GPU-a\n");
  cluster.put("h1", "health0", "recovery 0");
  cluster.start_collector("h1", "--refresh 120");
  cluster.expect("health --all", kFindings, R"("h1_gpu0 none")");
  const std::string report = "cat ../state/gpuidx/history/collector/*";
  const std::string before = cluster.output_of(report);
  cluster.put("h1", "health0", "recovery 2");
  cluster.expect("health", kFindings, R"("h1_gpu0 reboot")");
  require_equal(cluster.output_of(report), before);  // each regular check renews it
}

Test(health, a_card_is_followed_to_another_node_with_its_damage_and_its_cost) {
  const CollectorCluster cluster;
  for (const char* node : {"h1", "h2"}) cluster.add_gpu_node(node, 1);
  cluster.put("h1", "cards", "0 GPU-sick SN-1\n");
  cluster.up();
  cluster.wait_for_directory_store();
  cluster.start_collector("h1");
  cluster.expect("card SN-1", "map([.gpu_uuid, .vbios, .driver, .part_number, .replacement])",
                 R"([["GPU-sick","92.00.00.00.01","570.00.01","900-00000-0000-000","not_met"]])");
  const std::string hurt =
      cluster.submit("-w h1 --gres=gpu:1", "echo 48 >../gpus/h1/xid0; sleep 2; exit 1", "nobody");
  cluster.wait_for_state(hurt, "FAILED");
  cluster.put("h1", "health0", "failed 1");
  cluster.expect("health h1", kFindings, R"("h1_gpu0 replace")");

  cluster.act("stop collector-h1");
  next_second();
  cluster.put("h1", "cards", "0 GPU-new SN-2\n");
  cluster.put("h1", "health0", "");
  cluster.put("h2", "cards", "0 GPU-sick SN-1\n");
  cluster.put("h2", "health0", "failed 1");
  for (const char* node : {"h1", "h2"}) cluster.start_collector(node);
  cluster.expect("health --all", kFindings, R"("h2_gpu0 replace, h1_gpu0 none")");
  cluster.wait_for_state(cluster.submit("-w h1 --gres=gpu:1", "sleep 1; exit 1"), "FAILED");
  cluster.wait_until_delivered();
  for (const char* name : {"sn-1", "GPU-sick", "h2:0"}) {
    cluster.expect(std::string("card ") + name,
                   ".[0] | [.replacement, (.slots | map(.gpu_id)), .users, "
                   "(.jobs | map([.jobid, .after_error]))]",
                   R"(["met",["h1_gpu0","h2_gpu0"],["nobody"],[[)" + hurt + ",true]]]");
  }
  cluster.expect("card h1:0", ".[0] | [.serial, .predecessors, .failed_runs, .events]",
                 R"(["SN-2",["GPU-sick"],1,[]])");
  require_contains(cluster.output_of("gpuidx card SN-1"), "Xid 48, double-bit memory error");
  require_contains(cluster.run("gpuidx card SN-9").err, "knows no card");
}

}  // namespace gpuidx::test
