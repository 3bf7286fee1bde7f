#include "record/run_filter.h"

#include <algorithm>

#include "base/error.h"
#include "base/host_list.h"

namespace gpuidx {
namespace {

bool allows_owner(const NameSet& names, std::string_view name, std::optional<uint32_t> id) {
  return allows(names, name) || (id && names.count(std::to_string(*id)) != 0);
}

// A job that never started still lists every partition that it could have run in.
bool allows_partition(const NameSet& names, std::string_view partitions) {
  if (allows(names, partitions)) return true;
  const auto each = split(partitions, ',');
  return std::any_of(each.begin(), each.end(), [&](auto name) { return names.count(name) != 0; });
}

bool ran_on_any(const Run& run, const NameSet& nodes) {
  for (const GpuHold& hold : run.holds()) {
    if (nodes.count(hold.node) != 0) return true;
  }
  const Strings hosts = expand_hosts(run.nodes);
  return std::any_of(hosts.begin(), hosts.end(), [&](auto& host) { return nodes.count(host); });
}

bool holds_selected(const Run& run, const RunFilter& filter) {
  for (const GpuHold& hold : run.holds()) {
    if (hold.indices.empty() && filter.selects(hold, std::nullopt)) return true;
    for (const uint32_t index : hold.indices) {
      if (filter.selects(hold, index)) return true;
    }
  }
  return false;
}

}  // namespace

bool JobSelector::matches(const Run& run) const {
  if (!tasks.empty()) {
    return run.array_job_id == id && run.array_task_id &&
           std::binary_search(tasks.begin(), tasks.end(), *run.array_task_id);
  }
  if (het_offset) return run.het_job_id == id && run.het_job_offset == *het_offset;
  return run.jobid == id || run.array_job_id == id || run.het_job_id == id;
}

bool JobSelectors::any_matches(const Run& run) const {
  for (const uint32_t id : {run.jobid, run.array_job_id.value_or(0), run.het_job_id}) {
    const auto [first, last] = jobs_.equal_range({id, {}, {}});
    if (std::any_of(first, last, [&](const JobSelector& job) { return job.matches(run); }))
      return true;
  }
  return false;
}

JobSelector parse_job_selector(std::string_view text) {
  const std::string_view job = text.substr(0, text.find('.'));
  const size_t cut = job.find_first_of("_+");
  JobSelector selector;
  selector.id = to_uint32(job.substr(0, cut)).value_or(0);
  bool valid = selector.id != 0;
  if (valid && cut != std::string_view::npos) {
    const std::string_view rest = job.substr(cut + 1);
    if (job[cut] == '+') {
      selector.het_offset = to_uint32(rest);
      valid = selector.het_offset.has_value();
    } else if (starts_with(rest, "[") && ends_with(rest, "]")) {
      selector.tasks = parse_indices(rest.substr(1, rest.size() - 2), kMaxArrayTask);
    } else if (const auto task = to_uint32(rest)) {
      selector.tasks = {*task};
    } else {
      valid = false;
    }
  }
  if (!valid) fail("'{:.80}' is not a job id like 123, 123_4 or 123+1", text);
  return selector;
}

bool RunFilter::matches(const Run& run) const {
  return window.touches(run.start, run.end) && allows(clusters, run.cluster) &&
         allows_owner(users, run.username, run.user_id) &&
         allows_owner(groups, run.groupname, run.group_id) && allows(accounts, run.account) &&
         allows_partition(partitions, run.partition) && allows(qos, run.qos) &&
         allows(job_names, run.job_name) && allows(states, run.state.name()) &&
         allows(run_ids, run.run_id) && except_run_ids.count(run.run_id) == 0 &&
         !(skips_drains && run.is_drain()) && (jobs.empty() || jobs.any_matches(run)) &&
         (nodes.empty() || ran_on_any(run, nodes)) &&
         ((gpus.empty() && gpu_types.empty()) || holds_selected(run, *this));
}

bool RunFilter::picks_runs() const {
  for (const NameSet* names :
       {&users, &groups, &accounts, &partitions, &qos, &job_names, &states, &gpu_types}) {
    if (!names->empty()) return true;
  }
  return !jobs.empty();
}

bool RunFilter::selects(const GpuHold& hold, std::optional<uint32_t> index) const {
  // Accounting has a type in lower case, and the plugin has it as gres.conf spells it.
  return (hold.node.empty() || allows(nodes, hold.node)) &&
         (allows(gpu_types, hold.type) || allows(gpu_types, lower(hold.type))) &&
         (gpus.empty() || (index && gpus.count({hold.node, *index}) != 0));
}

}  // namespace gpuidx
