#include "support/store_oracle.h"

#include <map>

#include "base/host_list.h"
#include "record/run_json.h"
#include "support/check.h"

namespace gpuidx::test {
namespace {

void require_same_lines(Strings actual, Strings expected) {
  std::sort(actual.begin(), actual.end());
  std::sort(expected.begin(), expected.end());
  const auto [got, wanted] =
      std::mismatch(actual.begin(), actual.end(), expected.begin(), expected.end());
  require_equal(got != actual.end() ? *got : "no more",
                wanted != expected.end() ? *wanted : "no more");
  require_equal(actual.size(), expected.size());
}

// Of those that a job asked for, it ran in the first.
Strings partitions_of(const Run& run) {
  Strings names = split_list(run.partition);
  if (!run.nodes.empty()) names.resize(1);
  return names;
}

std::string facts_of(Run run, Detail detail) {
  run.partition = join(partitions_of(run), ",");
  if (detail == Detail::kBrief) run.carried.clear();
  json::Builder out;
  add_run_facts(out.object(), run);
  return out.finish();
}

// What a filter means, written from the manual. It calls none of the product's own matching, or a
// fault there would show on both sides of the comparison.

// Whether nothing is asked for, or one of the values is.
template <typename Wanted>
bool wants(const Wanted& wanted, const std::vector<typename Wanted::value_type>& values) {
  return wanted.empty() || std::find_first_of(wanted.begin(), wanted.end(), values.begin(),
                                              values.end()) != wanted.end();
}

Strings spellings_of_owner(const std::string& name, std::optional<uint32_t> id) {
  return id ? Strings{name, std::to_string(*id)} : Strings{name};
}

// Every way in which -j can name the run.
Strings spellings_of_job(const Run& run) {
  Strings names{show(run.jobid), show(run.array_job_id), show(run.het_job_id)};
  names.push_back(show(run.array_job_id) + "_" + show(run.array_task_id));
  names.push_back(show(run.het_job_id) + "+" + show(run.het_job_offset));
  return names;
}

Strings jobs_asked_for(const RunFilter& filter) {
  Strings names;
  for (const JobSelector& job : filter.jobs) {
    for (const uint32_t task : job.tasks) names.push_back(show(job.id) + "_" + show(task));
    if (job.tasks.empty())
      names.push_back(show(job.id) + (job.het_offset ? "+" + show(job.het_offset) : ""));
  }
  return names;
}

bool wants_gpu(const RunFilter& filter, const GpuHold& hold, std::optional<uint32_t> index) {
  Strings labels;
  for (const Gpu& gpu : filter.gpus) labels.push_back(gpu.node + ":" + show(gpu.index));
  const bool is_job_wide = hold.node.empty();
  return wants(labels, {hold.node + ":" + show(index)}) && wants(filter.gpu_types, {hold.type}) &&
         (is_job_wide || wants(filter.nodes, {hold.node}));
}

bool wants_run(const RunFilter& filter, const Run& run) {
  Strings nodes = expand_hosts(run.nodes);
  int wanted_gpus = 0;
  for (const GpuHold& hold : run.holds()) {
    nodes.push_back(hold.node);
    for (const uint32_t index : hold.indices) wanted_gpus += wants_gpu(filter, hold, index) ? 1 : 0;
    if (hold.indices.empty()) wanted_gpus += wants_gpu(filter, hold, std::nullopt) ? 1 : 0;
  }
  const bool conditions[] = {
      std::max(run.start, filter.window.from) <= std::min(run.end, filter.window.to),
      wants(filter.clusters, {run.cluster}),
      wants(filter.users, spellings_of_owner(run.username, run.user_id)),
      wants(filter.groups, spellings_of_owner(run.groupname, run.group_id)),
      wants(filter.accounts, {run.account}),
      wants(filter.partitions, partitions_of(run)),
      wants(filter.qos, {run.qos}),
      wants(filter.job_names, {run.job_name}),
      wants(filter.states, {run.state.name()}),
      wants(filter.nodes, nodes),
      wants(jobs_asked_for(filter), spellings_of_job(run)),
      wants(filter.run_ids, {run.run_id}),
      !contains(filter.except_run_ids, run.run_id),
      wanted_gpus > 0 || filter.gpus.size() + filter.gpu_types.size() == 0,
  };
  return !contains(conditions, false);
}

// Seconds by group, period and kind of time.
class Totals {
 public:
  Totals(const RunFilter& filter, const Grouping& grouping)
      : filter_(filter), grouping_(grouping) {}

  void add(const GpuTime& sum) {
    std::string key =
        join({sum.cluster, sum.type, sum.node, show(sum.gpu_index), show(sum.period)}, "|");
    for (const auto& [dimension, name] : sum.of_job) key += "|" + name;
    seconds[key + " all"] += sum.gpu_seconds;
    seconds[key + " shared"] += sum.shared_seconds;
    seconds[key + " unindexed"] += sum.unindexed_seconds;
    total += sum.gpu_seconds;
  }

  void add(const Run& run) {
    if (!run.gpu_alloc) seconds["unknown " + run.run_id] += 1;
    for (const GpuHold& hold : run.holds()) {
      if (hold.indices.empty()) add_gpus(run, hold, std::nullopt, hold.count);
      for (const uint32_t index : hold.indices) add_gpus(run, hold, index, 1);
    }
  }

  std::map<std::string, double> seconds;
  double total = 0;

 private:
  void add_gpus(const Run& run, const GpuHold& hold, std::optional<uint32_t> index, double gpus) {
    if (!wants_gpu(filter_, hold, index)) return;
    const std::map<Dimension, std::string> names = {
        {Dimension::kCluster, run.cluster},
        {Dimension::kUser, run.username.empty() ? show(run.user_id) : run.username},
        {Dimension::kAccount, run.account},
        {Dimension::kPartition, join(partitions_of(run), ",")},
        {Dimension::kQos, run.qos},
        {Dimension::kState, run.state.name()},
        {Dimension::kType, hold.type},
        {Dimension::kNode, hold.node}};
    GpuTime sum;
    for (const auto& [dimension, name] : names) {
      if (grouping_.by.count(dimension) != 0) sum.set_name(dimension, name);
    }
    if (grouping_.by.count(Dimension::kGpu) != 0) sum.gpu_index = index;
    for (; sum.period + 1 < grouping_.edges.size(); ++sum.period) {
      const Time from =
          std::clamp(run.start, grouping_.edges[sum.period], grouping_.edges[sum.period + 1]);
      const Time to =
          std::clamp(run.end, grouping_.edges[sum.period], grouping_.edges[sum.period + 1]);
      sum.gpu_seconds = gpus * hold.share.value_or(1) * static_cast<double>(to - from);
      sum.shared_seconds = hold.share ? sum.gpu_seconds : 0;
      sum.unindexed_seconds = index ? 0 : sum.gpu_seconds;
      if (sum.gpu_seconds > 0) add(sum);
    }
  }

  const RunFilter& filter_;
  const Grouping& grouping_;
};

bool is_selected(const RecordFilter& filter, const Record& record) {
  const json::Document fields = json::parse(record.json);
  const Time end = json::time(fields, "@end");
  return record.time <= filter.window.to && (end == 0 || end >= filter.window.from) &&
         wants(filter.clusters, {json::text(fields, "cluster")}) &&
         wants(filter.nodes, {json::text(fields, "node")}) &&
         wants(filter.jobids, {json::uint32(fields, "jobid").value_or(0)}) &&
         (filter.having.empty() || !json::array(fields, filter.having).Empty());
}

}  // namespace

size_t require_same_runs(Reader& reader, const std::vector<Run>& truth, const RunFilter& filter,
                         Detail detail) {
  Strings actual;
  reader.runs(filter, detail, [&](const Run& run) { actual.push_back(facts_of(run, detail)); });
  Strings expected;
  for (const Run& run : truth) {
    if (wants_run(filter, run)) expected.push_back(facts_of(run, detail));
  }
  require_same_lines(actual, expected);
  return expected.size();
}

size_t require_same_records(Reader& reader, const std::vector<Record>& truth,
                            const RecordFilter& filter) {
  Strings actual;
  reader.records(truth.at(0).kind, filter,
                 [&](const json::Value& record) { actual.push_back(json::serialize(record)); });
  Strings expected;
  for (const Record& record : truth) {
    if (is_selected(filter, record)) expected.push_back(record.json);
  }
  require_same_lines(actual, expected);
  return expected.size();
}

double require_same_gpu_time(Reader& reader, const std::vector<Run>& truth, const RunFilter& filter,
                             const Grouping& grouping) {
  Totals actual(filter, grouping);
  double summed = 0;
  const auto add_sum = [&](const GpuTime& sum) {
    actual.add(sum);
    summed += sum.gpu_seconds;
  };
  reader.gpu_time(filter, grouping, add_sum, [&](const Run& run) { actual.add(run); });
  Totals expected(filter, grouping);
  for (const Run& run : truth) {
    if (wants_run(filter, run)) expected.add(run);
  }
  for (const auto& [key, seconds] : actual.seconds) expected.seconds.try_emplace(key, 0);
  for (const auto& [key, seconds] : expected.seconds) {
    const double got = actual.seconds[key];
    if (std::abs(got - seconds) > 1e-4) {
      require(false, fmt::format("{}: got {}, expected {}", key, got, seconds));
    }
  }
  return expected.total > 0 ? summed / expected.total : 0;
}

std::unique_ptr<Reader> reader_of(const std::string& location, Strings* warnings) {
  StoreOptions options;
  options.location = location;
  return open_reader(options, [warnings](const std::string& warning) {
    require(warnings != nullptr, "unexpected warning: " + warning);
    warnings->push_back(warning);
  });
}

}  // namespace gpuidx::test
