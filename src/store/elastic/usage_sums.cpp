
#include "store/elastic/gpu_sums.h"

namespace gpuidx::elastic {
namespace {

constexpr const char* kTimes =
    R"("first":{"min":{"field":"@start"}},"last":{"max":{"field":"@end"}})";

constexpr const char* kAmounts =
    R"("sampled":{"stats":{"field":"sampled_seconds"}},"idle":{"sum":{"field":"idle_seconds"}},)"
    R"("energy":{"sum":{"field":"energy_joules"}},"metered":{"value_count":{"field":"energy_joules"}},)"
    R"("util":{"weighted_avg":{"value":{"field":"util_mean"},"weight":{"field":"sampled_seconds"}}})";

}  // namespace

Clause can_be_summed() {
  Clauses named;
  for (const char* field : {"cluster.keyword", "jobid", "node.keyword", "gpu_index", "@end"})
    named.push_back(exists(field));
  return all_of(
      {all_of(named),
       any_of({all_of({exists("sampled_seconds"), exists("idle_seconds"), exists("util_mean")}),
               none_of({exists("sampled_seconds"), exists("idle_seconds"),
                        exists("energy_joules")})})});
}

void sum_usage(const Search& usage, const Clause& query, const UsageVisitor& visit) {
  const auto take = [&](const json::Value& bucket) {
    const json::Value& key = part_of(bucket, "key");
    Window span = kNoTime;
    widen_extent(span, bucket);
    Usage sum;
    sum.form = Usage::kSum;
    sum.cluster = json::text(key, "cluster.keyword");
    sum.jobid = json::uint32(key, "jobid").value_or(0);
    sum.username = json::text(key, "username.keyword");
    sum.gpu = {json::text(key, "node.keyword"), json::uint32(key, "gpu_index").value_or(0)};
    sum.start = span.from;
    sum.end = span.to;
    const json::Value& sampled = part_of(bucket, "sampled");
    if (const double records = json::number(sampled, "count").value_or(0); records > 0) {
      sum.sampled_seconds = json::number(sampled, "sum");
      sum.idle_seconds = metric(bucket, "idle");
      sum.util_mean = sum.sampled_seconds > 0 ? metric(bucket, "util") : 0;
      if (metric(bucket, "metered") > 0) sum.energy_joules = metric(bucket, "energy");
      if (sum.energy_joules && metric(bucket, "metered") < records) sum.form = Usage::kUnevenSum;
    }
    visit(sum);
  };
  usage.group(query, {"jobid", "cluster.keyword", "node.keyword", "gpu_index", "username.keyword"},
              fmt::format("{{{},{}}}", kTimes, kAmounts), take, 7);
}

Window extent_of(const Search& usage, const Clause& query) {
  Window extent = kNoTime;
  const json::Document answer = usage.ask(query, fmt::format(R"("size":0,"aggs":{{{}}})", kTimes));
  const json::Value* times = json::find(answer, "aggregations");
  if (times != nullptr && json::number(part_of(*times, "first"), "value"))
    widen_extent(extent, *times);
  return extent;
}

}  // namespace gpuidx::elastic
