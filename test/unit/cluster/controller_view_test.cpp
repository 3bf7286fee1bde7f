#include "support/check.h"
#include "support/live.h"

namespace gpuidx::test {
namespace {

Strings holds_shown(const Run& run) {
  Strings shown;
  for (const GpuHold& hold : run.holds()) {
    shown.push_back(fmt::format("{} {}:{} [{}] {:g}", hold.node, hold.gres, hold.type,
                                format_indices(hold.indices), hold.weight()));
  }
  return shown;
}

}  // namespace

Test(controller_view, takes_types_from_the_node_and_not_from_the_label) {
  const LiveCluster live =
      live_cluster({node_view("n1", "gpu:a:2,gpu:b:2", "gpu:a:2(IDX:0,2),gpu:b:2(IDX:1,3)")},
                   {job_view(1, {"n1"}, {"gpu:a:2(IDX:0-1),gpu:b:2(IDX:2-3)"})});
  require_equal(holds_shown(live.runs[0]), {"n1 gpu:a [0,2] 2", "n1 gpu:b [1,3] 2"});
  require_equal(live.runs[0].incomplete, "");
}

Test(controller_view, follows_the_order_of_the_node_table) {
  const LiveCluster live = live_cluster(
      {node_view("n9", "gpu:2", "gpu:1"), node_view("n1", "gpu:c:4", "gpu:c:2")},
      {job_view(1, {"n9", "n1"}, {"gpu:1(IDX:1)", "gpu:c(CNT:2)"}), job_view(2, {"n1"}, {})});
  require_equal(holds_shown(live.runs[0]), {"n1 gpu:c [] 2", "n9 gpu: [1] 1"});
  require(live.runs[1].gpu_alloc && live.runs[1].holds().empty(), "job 2 is known to hold none");
}

Test(controller_view, marks_a_type_that_the_node_does_not_show) {
  const LiveCluster live = live_cluster({node_view("n1", "gpu:a:2,gpu:b:2", "gpu:a:1,gpu:b:0")},
                                        {job_view(1, {"n1"}, {"gpu:a:1(IDX:1)"})});
  require_equal(holds_shown(live.runs[0]), {"n1 gpu: [1] 1"});
  require_contains(live.runs[0].incomplete, "type");
}

Test(controller_view, keeps_only_totals_where_nodes_cannot_be_matched) {
  const std::vector<NodeView> nodes = {node_view("n1", "gpu:a:2", "gpu:a:1(IDX:0)"),
                                       node_view("n2", "gpu:a:2", "gpu:a:1(IDX:1)")};
  JobView unshifted = job_view(1, {"n1", "n2"}, {"gpu:1(IDX:0)", "", "gpu:1(IDX:1)"}, "gpu:2");
  JobView contradicted = job_view(2, {"n1", "n2"}, {"gpu:1(IDX:1)", "gpu:1(IDX:0)"}, "gpu:2");
  JobView confirmed = job_view(3, {"n1", "n2"}, {"gpu:1(IDX:0)", "gpu:1(IDX:1)"}, "gpu:2");
  JobView unordered = confirmed;
  unordered.node_order.clear();
  unshifted.was_resized = contradicted.was_resized = confirmed.was_resized = true;
  const LiveCluster live = live_cluster(nodes, {unshifted, contradicted, unordered, confirmed});
  for (const size_t i : {0, 1, 2}) {
    require_equal(holds_shown(live.runs[i]), {" gpu: [] 2"});
    require_contains(live.runs[i].incomplete, i == 2 ? "order" : "resize");
  }
  require_equal(holds_shown(live.runs[3]), {"n1 gpu:a [0] 1", "n2 gpu:a [1] 1"});
}

Test(controller_view, reads_shares_of_old_and_new_releases) {
  const LiveCluster live = live_cluster(
      {node_view("old", "gpu:a:2,shard:a:8", "gpu:a:0(IDX:N/A),shard:a:1(IDX:1)"),
       node_view("new", "gpu:a:2,shard:a:12", "gpu:a:0(IDX:N/A),shard:a:5(1/4,4/8)")},
      {job_view(1, {"old"}, {"shard:3(IDX:1)"}), job_view(2, {"new"}, {"shard:3(1/4,2/8)"})});
  require_equal(holds_shown(live.runs[0]), {"old shard:a [1] 0.75"});
  require_contains(live.runs[0].incomplete, "divided alike");
  require_equal(holds_shown(live.runs[1]), {"new shard:a [0] 0.25", "new shard:a [1] 0.25"});
  require_equal(live.runs[1].incomplete, "");
  require_equal(live.nodes[0].shared.at(1).share, 0.5);
}

Test(controller_view, a_job_that_cannot_be_read_is_unknown_and_spoils_no_other) {
  const LiveCluster live =
      live_cluster({node_view("n1", "gpu:2", "gpu:2")},
                   {job_view(1, {"n1"}, {"gpu:1(IDX:?)"}), job_view(2, {"n1"}, {"gpu:1(IDX:1)"})});
  require(!live.runs[0].gpu_alloc, "job 1 is unknown");
  require_equal(holds_shown(live.runs[1]), {"n1 gpu: [1] 1"});
}

}  // namespace gpuidx::test
