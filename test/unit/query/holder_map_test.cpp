#include "query/holder_map.h"

#include "support/check.h"
#include "support/live.h"

namespace gpuidx::test {
namespace {

Strings map_states(const HolderMap& map) {
  Strings rows;
  for (const MapNode& node : map.nodes) {
    std::string& row = rows.emplace_back(node.name);
    for (const MapGpu& gpu : node.gpus) {
      row += fmt::format(" {}{}{}", state_name(gpu.state), gpu.type.empty() ? "" : ":", gpu.type);
    }
  }
  return rows;
}

}  // namespace

Test(holder_map, a_hidden_job_never_looks_free) {
  const LiveCluster live = live_cluster(
      {node_view("n1", "gpu:a:2,gpu:b:2", "gpu:a:2(IDX:0,2),gpu:b:1(IDX:1)"),
       node_view("n2", "gpu:3", "gpu:2"), node_view("n3", "gpu:2", "gpu:2"),
       node_view("n4", "gpu:2,shard:8", "gpu:0,shard:3(3/4,0/4)"),
       node_view("n5", "gpu:2,shard:8", "gpu:0,shard:(null):1(IDX:1)"),
       node_view("n6", "gpu:a:1,gpu:b:1,shard:8", "gpu:a:0(IDX:N/A),shard:a:1(1/4),shard:b:0(0/4)"),
       node_view("n10", "gpu:1", "gpu:0", "down")},
      {job_view(1, {"n1", "n2"}, {"gpu:1(IDX:0)", "gpu:1(IDX:1)"}),
       job_view(2, {"n4"}, {"shard:1(1/4,0/4)"})},
      true);
  require_equal(
      map_states(make_holder_map(live)),
      {"n1 held:a in_use:b in_use:a free:b", "n2 unknown held unknown", "n3 in_use in_use",
       "n4 in_use free", "n5 unknown in_use", "n6 unknown unknown", "n10 down"});
}

Test(holder_map, a_busy_gpu_without_a_job_is_leaked_for_one_who_sees_all_jobs) {
  const auto map_for = [](bool hides_jobs) {
    return make_holder_map(live_cluster(
        {node_view("n1", "gpu:a:3", "gpu:a:2(IDX:0,2)"),
         node_view("n2", "gpu:a:1", "gpu:a:1(IDX:0)")},
        {job_view(1, {"n1"}, {"gpu:a:1(IDX:0)"}), job_view(2, {"n2"}, {"gpu:a(CNT:1)"})},
        hides_jobs));
  };
  require_equal(map_states(map_for(false)), {"n1 held:a free:a leaked:a", "n2 in_use:a"});
  require_contains(advice_on_leaks(map_for(false)), "leaked 1 GPU (n1:2)");
  require_contains(advice_on_leaks(map_for(false)), "scontrol reconfigure");
  require_equal(map_states(map_for(true)), {"n1 held:a free:a in_use:a", "n2 in_use:a"});
  require_equal(advice_on_leaks(map_for(true)), "");
}

Test(holder_map, a_past_run_without_indices_leaves_its_nodes_unknown) {
  Run imported = make_run(2, 10, 20, "");
  imported.nodes = "n2";
  imported.gpu_alloc.reset();
  Run elsewhere = make_run(3, 10, 20, "n1:0");
  elsewhere.cluster = "other";
  const LiveCluster inventory =
      live_cluster({node_view("n1", "gpu:a100:2", ""), node_view("n2", "gpu:1", "")}, {});
  const HolderMap map = make_holder_map(15, {make_run(1, 10, 20, "n1:1"), imported, elsewhere},
                                        {{"lab", inventory.nodes}});
  require_equal(map_states(map), {"n1 free:a100 held:a100", "n2 unknown", "n1 held:a100"});
}

}  // namespace gpuidx::test
