#include "support/store_oracle.h"

#include <map>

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

std::string facts_of(Run run, Detail detail) {
  if (detail == Detail::kBrief) run.carried.clear();
  json::Builder out;
  add_run_facts(out.object(), run);
  return out.finish();
}

// Seconds by group, period and kind of time.
class Totals {
 public:
  Totals(const RunFilter& filter, const Grouping& grouping)
      : filter_(filter), grouping_(grouping) {}

  void add(const GpuTime& sum) {
    const std::string key =
        join({sum.cluster, sum.user, sum.account, sum.partition, sum.qos, sum.state, sum.type,
              sum.node, show(sum.gpu_index), show(sum.period)},
             "|");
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
    if (!filter_.selects(hold, index)) return;
    const auto by = [&](Dimension dimension, const std::string& name) {
      return grouping_.by.count(dimension) != 0 ? name : "";
    };
    GpuTime sum{by(Dimension::kCluster, run.cluster),
                by(Dimension::kUser, run.username),
                by(Dimension::kAccount, run.account),
                by(Dimension::kPartition, run.partition),
                by(Dimension::kQos, run.qos),
                by(Dimension::kState, run.state),
                by(Dimension::kType, hold.type),
                by(Dimension::kNode, hold.node),
                grouping_.by.count(Dimension::kGpu) != 0 ? index : std::nullopt};
    for (; sum.period + 1 < grouping_.edges.size(); ++sum.period) {
      const Window period{grouping_.edges[sum.period], grouping_.edges[sum.period + 1]};
      sum.gpu_seconds = gpus * hold.share.value_or(1) * period.overlap(run.start, run.end);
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
  const auto allows = [](const auto& set, const auto& value) {
    return set.empty() || set.count(value) != 0;
  };
  return record.time <= filter.window.to && (end == 0 || end >= filter.window.from) &&
         allows(filter.clusters, json::text(fields, "cluster")) &&
         allows(filter.nodes, json::text(fields, "node")) &&
         allows(filter.jobids, json::uint32(fields, "jobid").value_or(0)) &&
         (filter.having.empty() || !json::array(fields, filter.having).Empty());
}

}  // namespace

size_t require_same_runs(Reader& reader, const std::vector<Run>& truth, const RunFilter& filter,
                         Detail detail) {
  Strings actual;
  reader.runs(filter, detail, [&](const Run& run) { actual.push_back(facts_of(run, detail)); });
  Strings expected;
  for (const Run& run : truth) {
    if (filter.matches(run)) expected.push_back(facts_of(run, detail));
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
    if (filter.matches(run)) expected.add(run);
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
