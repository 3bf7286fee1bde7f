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

NameSet values_naming(NameSet names, const Search& jobs, const Clause& among, const char* field,
                      const std::function<Strings(const std::string&)>& names_in) {
  if (names.empty()) return {};
  names.merge(jobs.values_of(among, field, [&](const std::string& value) {
    try {
      const Strings named = names_in(value);
      return std::any_of(named.begin(), named.end(), [&](auto& name) { return names.count(name); });
    } catch (const Error&) {
      return false;
    }
  }));
  return names;
}

NameSet allowed_types(const RunFilter& filter, const Search& jobs) {
  return values_naming(filter.gpu_types, jobs, touching(filter.window), "gpu_types",
                       [](auto& type) { return Strings{lower(type)}; });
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
      text_maybe_in("partition", values_naming(filter.partitions, jobs, touching(filter.window),
                                               "partition", split_list)),
      text_maybe_in("gpu_ids", gpu_ids(filter.gpus)),
  };
  const NameSet host_lists =
      values_naming(filter.nodes, jobs, all_of(shared), "nodes", expand_hosts);
  shared.push_back(
      any_of({text_maybe_in("nodes", host_lists), text_maybe_in("gpu_nodes", filter.nodes)}));
  Clauses own{is_own(), all_of(shared), text_maybe_in("cluster", filter.clusters),
              text_maybe_in("state", filter.states),
              text_maybe_in("gpu_types", allowed_types(filter, jobs))};
  if (!filter.run_ids.empty() && filter.run_ids.size() <= kMaxTerms) {
    own.push_back(id_in(filter.run_ids));
  }
  return {all_of(own), stock_query(filter, shared)};
}

}  // namespace gpuidx::elastic
