#include "record/dimensions.h"

#include "base/error.h"

namespace gpuidx {
namespace {

std::string name_or_id(const std::string& name, std::optional<uint32_t> id) {
  return name.empty() && id ? std::to_string(*id) : name;
}

// The first rows are in the order of Dimension, so a new one goes after "parent".
constexpr GroupKey kGroupKeys[] = {
    {"cluster", "Cluster", "cluster", "(unknown)", [](const Run& run) { return run.cluster; },
     true},
    {"user", "User", "username", "(unknown)",
     [](const Run& run) { return name_or_id(run.username, run.user_id); }, true},
    {"account", "Account", "account", "(none)", [](const Run& run) { return run.account; }, true},
    {"partition", "Partition", "partition", "(unknown)",
     [](const Run& run) { return run.partition; }, true},
    {"qos", "QOS", "qos", "(none)", [](const Run& run) { return run.qos; }, true},
    {"state", "State", "state", "(unknown)", [](const Run& run) { return run.state.name(); }, true},
    {"type", "Type", "gpu_type", "(untyped)"},
    {"node", "Node", "node", "(unknown)"},
    {"gpu", "GPU", "gpu_id", "(unknown)"},
    {"parent", "Parent", "parent_account", "(unknown)",
     [](const Run& run) { return std::string(parent_account(run)); }},
    {"group", "Group", "groupname", "(unknown)",
     [](const Run& run) { return name_or_id(run.groupname, run.group_id); }},
    // Slurm marks a default WCKey with a star.
    {"wckey", "WCKey", "wc_key", "(none)",
     [](const Run& run) { return run.wc_key.substr(starts_with(run.wc_key, "*") ? 1 : 0); }},
    {"day", "Day", "day", "", nullptr, false, "%F"},
    {"week", "Week", "week", "", nullptr, false, "%G-W%V"},
    {"month", "Month", "month", "", nullptr, false, "%Y-%m"},
};

bool is_among(const GroupKey& key, KeysOf which) {
  return which == KeysOf::kGpuTime || key.of_run != nullptr;
}

}  // namespace

Dimension GroupKey::dimension() const { return static_cast<Dimension>(this - kGroupKeys); }

const GroupKey& key_of(Dimension dimension) { return kGroupKeys[static_cast<size_t>(dimension)]; }

const char* group_key_names(KeysOf which) {
  static std::map<KeysOf, std::string> lists;
  Strings names;
  for (const GroupKey& key : kGroupKeys) {
    if (is_among(key, which)) names.emplace_back(key.name);
  }
  return lists.try_emplace(which, join(names, ", ")).first->second.c_str();
}

std::vector<const GroupKey*> parse_group_keys(const Strings& items, KeysOf which) {
  std::vector<const GroupKey*> keys;
  for (const std::string& item : items) {
    const auto* key = std::find_if(std::begin(kGroupKeys), std::end(kGroupKeys), [&](auto& each) {
      return contains(Strings{each.name, each.name + std::string("s"), each.json_key}, lower(item));
    });
    if (key == std::end(kGroupKeys) || !is_among(*key, which)) {
      fail("cannot sum by '{:.80}'; --by takes {}", item, group_key_names(which));
    }
    if (!contains(keys, key)) keys.push_back(key);
  }
  return keys;
}

std::set<Dimension> with_implied(std::set<Dimension> by) {
  if (by.count(Dimension::kGpu) != 0) by.insert(Dimension::kNode);
  if (by.count(Dimension::kNode) != 0) by.insert(Dimension::kCluster);
  return by;
}

void GpuSeconds::add(const GpuSeconds& other) {
  gpu_seconds += other.gpu_seconds;
  shared_seconds += other.shared_seconds;
  unindexed_seconds += other.unindexed_seconds;
  used_seconds += other.used_seconds;
  unused_seconds += other.unused_seconds;
}

std::string GpuGroup::name(Dimension dimension) const {
  if (dimension == Dimension::kCluster) return cluster;
  if (dimension == Dimension::kType) return type;
  if (dimension == Dimension::kNode) return node;
  if (dimension == Dimension::kGpu) return gpu_index ? Gpu{node, *gpu_index}.id() : "";
  return of_job.count(dimension) != 0 ? of_job.at(dimension) : "";
}

void GpuGroup::set_name(Dimension dimension, std::string name) {
  std::string& member = dimension == Dimension::kCluster ? cluster
                        : dimension == Dimension::kType  ? type
                        : dimension == Dimension::kNode  ? node
                                                         : of_job[dimension];
  member = std::move(name);
}

}  // namespace gpuidx
