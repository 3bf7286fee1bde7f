#include "analysis/capacity_history.h"

#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

template <typename Value>
Strings record_ids(const std::vector<Value>& values) {
  Strings ids;
  for (const Value& value : values) ids.push_back(to_record(value).id);
  return ids;
}

Capacity node_at(const std::string& name, Time time, bool is_down = false, uint32_t count = 4) {
  return {"lab", name, time, is_down, {{"a100", count}}};
}

Holder holder_at(uint32_t index, Time time, uint32_t jobid) {
  return {"lab", {"n1", index}, time, "held", "a100", {jobid}, {"ada"}};
}

}  // namespace

Test(census_changes, writes_only_nodes_that_changed_joined_or_left) {
  const std::vector<Capacity> stored{node_at("same", 20), node_at("same", 10, true),
                                     node_at("down", 10), node_at("smaller", 10),
                                     node_at("left", 10), {"lab", "long_gone", 10, false, {}}};
  const auto changes = capacity_changes(stored,
                                        {node_at("same", 90), node_at("down", 90, true),
                                         node_at("smaller", 90, false, 3), node_at("new", 90)},
                                        90);
  require_equal(record_ids(changes), {"capacity:lab:down:90", "capacity:lab:smaller:90",
                                      "capacity:lab:new:90", "capacity:lab:left:90"});
  require_equal(changes.back().gpu_count(), 0);
}

Test(census_changes, states_every_node_anew_each_month) {
  require_equal(
      capacity_changes({node_at("n1", kMarchFirst - 1)}, {node_at("n1", kMarchFirst)}, kMarchFirst)
          .size(),
      1);
}

Test(census_changes, writes_holders_that_changed_or_grew_old) {
  const Time time = kMarchFirst;
  const auto changes =
      holder_changes({holder_at(0, time - 60, 7), holder_at(1, time - 60, 7),
                      holder_at(2, time - kHour, 7), holder_at(3, time - 60, 7)},
                     {holder_at(0, time, 7), holder_at(1, time, 8), holder_at(2, time, 7)}, time);
  require_equal(record_ids(changes),
                {"holder:lab:n1_gpu1", "holder:lab:n1_gpu2", "holder:lab:n1_gpu3"});
  require_equal(changes.back().status, "removed");
}

Test(census_changes, a_late_census_starts_a_new_series) {
  const std::vector<CensusSeries> stored{{"lab", 10, 50, 300}, {"lab", 1000, 2000, 300}};
  require_equal(continued_series(stored, "lab", 2300, 300).since, 1000);
  require_equal(continued_series(stored, "lab", 2301, 300).since, 2301);
  require_equal(continued_series(stored, "lab", 1990, 300).seen, 2000);
}

Test(census_changes, refuses_a_node_of_impossible_size) {
  require_error(
      [] { capacity_from_json(json::parse(R"({"node":"n1","gpus":[{"count":4000000000}]})")); },
      "gives n1 more than 65536 GPUs");
}

}  // namespace gpuidx::test
