#include "query/holder_map.h"

#include "stored_query.h"
#include "support/check.h"

namespace gpuidx::test {
namespace {

// For each index of n1, the job that held it or else its state.
std::string n1_at(const Scratch& store, Time time) {
  RunFilter filter;
  filter.window = {time, time};
  filter.nodes = {"n1"};
  RunQuery query = query_of(store, filter);
  const HolderMap map = past_holders(query, {});
  Strings cells;
  for (const MapGpu& gpu : map.nodes.at(0).gpus) {
    if (gpu.holders.empty()) cells.emplace_back(state_name(gpu.state));
    for (const MapHolder& holder : gpu.holders) cells.push_back(job_label(map.runs[holder.run]));
  }
  return join(cells, " ");
}

}  // namespace

Test(past_holders, the_second_of_a_handover_belongs_to_the_new_holder) {
  const Scratch store;
  store_runs(store.path(), {make_run(1, march_hour(0), march_hour(1), "n1:0-1"),
                            make_run(2, march_hour(1), march_hour(2), "n1:0")});
  require_equal(n1_at(store, march_hour(1) - 1), "1 1");
  require_equal(n1_at(store, march_hour(1)), "2 free");
}

Test(past_holders, a_gpu_was_free_only_if_it_was_taken_before_a_missing_run_can_have_ended) {
  const Scratch store;
  store_runs(store.path(), {make_run(1, march_hour(4), march_hour(5), "n1:0"),
                            make_run(2, march_hour(9), march_hour(10), "n1:1")});
  require_equal(n1_at(store, march_hour(2)), "free free");

  DeliveryStatus sender;
  sender.cluster = "lab";
  sender.recording_since = march_hour(0);
  sender.seen = sender.delivered_through = march_hour(6);
  store_records(store.path(), {to_record(sender)});
  require_equal(n1_at(store, march_hour(2)), "free unknown");
  require_contains(warnings_given(), "some GPUs of n1 show as unknown");
}

}  // namespace gpuidx::test
