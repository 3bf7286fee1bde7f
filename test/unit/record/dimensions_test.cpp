#include "record/dimensions.h"

#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

Strings key_names(const Strings& items, KeysOf which) {
  Strings names;
  for (const GroupKey* key : parse_group_keys(items, which)) names.emplace_back(key->name);
  return names;
}

}  // namespace

Test(dimensions, the_named_ones_are_their_rows) {
  const std::pair<Dimension, std::string> named[] = {
      {Dimension::kCluster, "cluster"}, {Dimension::kUser, "user"},
      {Dimension::kAccount, "account"}, {Dimension::kPartition, "partition"},
      {Dimension::kQos, "qos"},         {Dimension::kState, "state"},
      {Dimension::kType, "type"},       {Dimension::kNode, "node"},
      {Dimension::kGpu, "gpu"},         {Dimension::kParent, "parent"}};
  for (const auto& [dimension, name] : named) require_equal(name, key_of(dimension).name);
}

Test(dimensions, a_key_counts_once_in_any_spelling) {
  require_equal(key_names({"Users", "gpu_type", "username", "day"}, KeysOf::kGpuTime),
                {"user", "type", "day"});
  require_error([] { key_names({"usr"}, KeysOf::kGpuTime); }, "'usr'; --by takes cluster, user");
  require_error([] { key_names({"node"}, KeysOf::kRuns); }, "'node'");
  require_lacks(group_key_names(KeysOf::kRuns), "node");
}

Test(dimensions, a_run_has_a_name_under_each_key) {
  Run run = make_run(1, 10, 20, "n1:0");
  run.username.clear();
  run.user_id = 54001;
  run.wc_key = "*grant";
  Strings names;
  for (const GroupKey* key : parse_group_keys({"user", "wckey", "state"}, KeysOf::kRuns)) {
    names.push_back(key->of_run(run));
  }
  require_equal(names, {"54001", "grant", "COMPLETED"});
}

}  // namespace gpuidx::test
