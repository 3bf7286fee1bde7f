#include "store/elastic/run_query.h"

#include "base/host_list.h"

namespace gpuidx::elastic {
namespace {

Clause owner_maybe_in(const char* name_field, const char* id_field, const NameSet& names) {
  const std::set<uint32_t> ids = numeric_ids(names);
  if (ids.empty() || ids.size() > kMaxTerms) return text_maybe_in(name_field, names);
  return any_of({text_maybe_in(name_field, names), number_in(id_field, ids)});
}

Clause job_maybe_in(const JobSelectors& jobs) {
  std::set<uint32_t> ids;
  for (const JobSelector& job : jobs) ids.insert(job.id);
  if (ids.empty() || ids.size() > kMaxTerms) return all_of({});
  return any_of(
      {number_in("jobid", ids), number_in("array_job_id", ids), number_in("het_job_id", ids)});
}

// A stock document has no run_id, but the one that it is given names its job: lab_812_s1772323200.
Clause stock_maybe_among(const NameSet& run_ids) {
  if (run_ids.empty() || run_ids.size() > kMaxTerms) return all_of({});
  std::set<uint32_t> jobids;
  for (const std::string& run_id : run_ids) {
    const auto parts = split(run_id, '_');
    if (parts.size() >= 3) jobids.insert(to_uint32(parts[parts.size() - 2]).value_or(0));
  }
  return number_in("jobid", jobids);
}

// The server cannot look inside a folded host list, so it is asked for the lists first.
Clause host_maybe_in(const NameSet& nodes, const Clause& among, const Search& jobs) {
  const auto is_wanted = [&](const std::string& host) { return nodes.count(host) != 0; };
  NameSet lists = jobs.values_of(among, "nodes", [&](const std::string& list) {
    try {
      const Strings hosts = expand_hosts(list);
      return std::any_of(hosts.begin(), hosts.end(), is_wanted);
    } catch (const Error&) {
      return false;
    }
  });
  lists.insert(nodes.begin(), nodes.end());
  return any_of({text_maybe_in("nodes", lists), text_maybe_in("gpu_nodes", nodes)});
}

Clause stock_query(const RunFilter& filter, Clauses shared) {
  if (!filter.gpus.empty()) return any_of({});
  NameSet states = filter.states;
  if (states.count(state_name(State::kRequeued)) != 0) states.emplace(state_name(State::kPending));
  shared.push_back(text_maybe_in("state", states));
  // A resized run's start is in the document before it, which need not match the filter.
  return all_of({none_of({is_own()}), job_maybe_in(filter.jobs), stock_maybe_among(filter.run_ids),
                 any_of({text_maybe_in("cluster", filter.clusters), none_of({exists("cluster")})}),
                 any_of({all_of(shared), text_maybe_in("state", {"RESIZING"})})});
}

}  // namespace

Clause is_own() { return exists("gpuidx_format"); }

std::set<uint32_t> numeric_ids(const NameSet& names) {
  std::set<uint32_t> ids;
  for (const std::string& name : names) {
    const auto id = to_uint32(name);
    if (id && std::to_string(*id) == name) ids.insert(*id);
  }
  return ids;
}

NameSet gpu_ids(const std::set<Gpu>& gpus) {
  NameSet ids;
  for (const Gpu& gpu : gpus) ids.insert(gpu.id());
  return ids;
}

NameSet allowed_partitions(const RunFilter& filter, const Search& jobs) {
  if (filter.partitions.empty()) return {};
  NameSet allowed = jobs.values_of(touching(filter.window), "partition", [&](const auto& list) {
    const auto names = split(list, ',');
    return std::any_of(names.begin(), names.end(),
                       [&](auto name) { return filter.partitions.count(name) != 0; });
  });
  allowed.insert(filter.partitions.begin(), filter.partitions.end());
  return allowed;
}

NameSet allowed_types(const RunFilter& filter, const Search& jobs) {
  if (filter.gpu_types.empty()) return {};
  NameSet allowed = jobs.values_of(touching(filter.window), "gpu_types", [&](const auto& type) {
    return filter.gpu_types.count(lower(type)) != 0;
  });
  allowed.insert(filter.gpu_types.begin(), filter.gpu_types.end());
  return allowed;
}

RunClauses query_for(const RunFilter& filter, const Search& jobs) {
  Clauses shared{
      touching(filter.window),
      job_maybe_in(filter.jobs),
      owner_maybe_in("username", "user_id", filter.users),
      owner_maybe_in("groupname", "group_id", filter.groups),
      text_maybe_in("account", filter.accounts),
      text_maybe_in("qos", filter.qos),
      text_maybe_in("job_name", filter.job_names),
      text_maybe_in("partition", allowed_partitions(filter, jobs)),
      text_maybe_in("gpu_ids", gpu_ids(filter.gpus)),
  };
  if (!filter.nodes.empty()) shared.push_back(host_maybe_in(filter.nodes, all_of(shared), jobs));
  Clauses own{is_own(), all_of(shared), text_maybe_in("cluster", filter.clusters),
              text_maybe_in("state", filter.states),
              text_maybe_in("gpu_types", allowed_types(filter, jobs))};
  if (!filter.run_ids.empty() && filter.run_ids.size() <= kMaxTerms) {
    own.push_back(id_in(filter.run_ids));
  }
  return {all_of(own), stock_query(filter, shared)};
}

}  // namespace gpuidx::elastic
