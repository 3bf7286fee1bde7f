#include "store/elastic/gpu_sums_period.h"

#include <cmath>

namespace gpuidx::elastic {
namespace {

constexpr GroupField kGroupFields[] = {
    {Dimension::kCluster, "cluster", &GpuTime::cluster},
    {Dimension::kUser, "username", &GpuTime::user},
    {Dimension::kAccount, "account", &GpuTime::account},
    {Dimension::kPartition, "partition", &GpuTime::partition},
    {Dimension::kQos, "qos", &GpuTime::qos},
    {Dimension::kState, "state", &GpuTime::state},
};

// The server gives times, and sums of them, in milliseconds.
Time seconds_in(const json::Value& bucket, std::string_view name) {
  return std::llround(metric(bucket, name) / 1000);
}

void add_sum(json::Builder& out, const char* name, const char* field) {
  out.object(name).object("sum").text("field", field).end().end();
}

std::string clipping_aggregations(const Window& period, bool has_elapsed) {
  json::Builder out;
  out.object();
  if (has_elapsed) {
    add_sum(out, "elapsed", "elapsed");
  } else {
    add_sum(out, "starts", "@start");
    add_sum(out, "ends", "@end");
  }
  out.object("early").raw("filter", time_before("@start", period.from)).object("aggs");
  add_sum(out, "starts", "@start");
  out.end().end().object("late").raw("filter", time_from("@end", period.to)).object("aggs");
  add_sum(out, "ends", "@end");
  return out.finish();
}

// The documents' whole lengths, less what lies before the period and after it.
Time clipped_seconds(const json::Value& bucket, const Window& period, bool has_elapsed) {
  const json::Value& early = part_of(bucket, "early");
  const json::Value& late = part_of(bucket, "late");
  const Time whole = has_elapsed ? std::llround(metric(bucket, "elapsed"))
                                 : seconds_in(bucket, "ends") - seconds_in(bucket, "starts");
  const auto count = [](const json::Value& part) {
    return json::integer(part, "doc_count").value_or(0);
  };
  return whole - (count(early) * period.from - seconds_in(early, "starts")) -
         (seconds_in(late, "ends") - count(late) * period.to);
}

}  // namespace

std::vector<GroupField> group_fields(const Grouping& grouping) {
  std::set<Dimension> by = grouping.by;
  if (by.count(Dimension::kNode) + by.count(Dimension::kGpu) != 0) by.insert(Dimension::kCluster);
  std::vector<GroupField> fields;
  for (const GroupField& field : kGroupFields) {
    if (by.count(field.dimension) != 0) fields.push_back(field);
  }
  return fields;
}

double metric(const json::Value& bucket, std::string_view name) {
  return json::number(part_of(bucket, name), "value").value_or(0);
}

void widen_extent(Window& extent, const json::Value& bucket) {
  extent.from = std::min(extent.from, seconds_in(bucket, "first"));
  extent.to = std::max(extent.to, seconds_in(bucket, "last"));
}

void PeriodSums::run(const Search& search, const Grouping& grouping, const Visitor& visit) const {
  const std::vector<GroupField> grouped = group_fields(grouping);
  Strings fields;
  for (const GroupField& field : grouped) fields.push_back(field.name + std::string(".keyword"));
  fields.insert(fields.end(), other_fields.begin(), other_fields.end());
  for (size_t i = 0; i + 1 < grouping.edges.size(); ++i) {
    const Window period{grouping.edges[i], grouping.edges[i + 1]};
    if (period.overlap(extent.from, extent.to) == 0) continue;
    const auto take = [&](const json::Value& bucket) {
      const json::Value& key = part_of(bucket, "key");
      GpuTime sum;
      sum.period = i;
      sum.gpu_seconds = static_cast<double>(clipped_seconds(bucket, period, has_elapsed));
      for (size_t k = 0; k < grouped.size(); ++k) {
        sum.*grouped[k].member = json::text(key, fields[k]);
      }
      if (sum.gpu_seconds > 0) visit(key, sum);
    };
    search.group(all_of({query, time_before("@start", period.to), time_from("@end", period.from)}),
                 fields, clipping_aggregations(period, has_elapsed), take);
  }
}

}  // namespace gpuidx::elastic
