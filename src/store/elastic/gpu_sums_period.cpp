#include "store/elastic/gpu_sums.h"

#include <cmath>

namespace gpuidx::elastic {
namespace {

// Every group in an answer has buckets for all of the request's periods, also the empty ones.
constexpr size_t kPeriodsPerRequest = 32;

// The server gives times, and sums of them, in milliseconds.
Time seconds_in(const json::Value& bucket, std::string_view name) {
  return std::llround(metric(bucket, name) / 1000);
}

// For each period, the number of documents whose `field` lies in it, and the sum of those times.
void add_events(json::Builder& out, const char* field, const Time* edges, size_t periods) {
  out.object(field).object("aggs").object("times").object("sum").text("field", field);
  out.text("format", "epoch_millis");  // else the server fails to spell a sum as a date
  out.end().end().end().object("range").text("field", field).array("ranges");
  for (size_t i = 0; i < periods; ++i) {
    out.object().integer("from", edges[i] * 1000).integer("to", edges[i + 1] * 1000).end();
  }
  out.end().end().end();
}

int64_t count_in(const json::Value& bucket) {
  return json::integer(bucket, "doc_count").value_or(0);
}

// A start adds the rest of its period to the time of those that were running, and an end takes it
// away.
std::vector<Time> seconds_by_period(const json::Value& group, const Time* edges, size_t periods) {
  const auto starts = json::array(part_of(group, "@start"), "buckets");
  const auto ends = json::array(part_of(group, "@end"), "buckets");
  if (starts.Size() != periods || ends.Size() != periods) {
    fail("the search server's answer lacks some periods");
  }
  int64_t running = count_in(group);
  for (const json::Value& started : starts) running -= count_in(started);
  std::vector<Time> seconds(periods);
  for (size_t i = 0; i < periods; ++i) {
    const auto rest = [&](const json::Value& events) {
      return count_in(events) * edges[i + 1] - seconds_in(events, "times");
    };
    seconds[i] = running * (edges[i + 1] - edges[i]) + rest(starts[i]) - rest(ends[i]);
    running += count_in(starts[i]) - count_in(ends[i]);
  }
  return seconds;
}

}  // namespace

std::vector<const GroupKey*> run_keys(const Grouping& grouping) {
  std::vector<const GroupKey*> keys;
  for (const Dimension dimension : with_implied(grouping.by)) {
    if (key_of(dimension).of_run != nullptr) keys.push_back(&key_of(dimension));
  }
  return keys;
}

double metric(const json::Value& bucket, std::string_view name) {
  return json::number(part_of(bucket, name), "value").value_or(0);
}

void widen_extent(Window& extent, const json::Value& bucket) {
  extent.widen(seconds_in(bucket, "first"), seconds_in(bucket, "last"));
}

void PeriodSums::run(const Search& search, const Grouping& grouping, const Visitor& visit) const {
  const std::vector<const GroupKey*> grouped = run_keys(grouping);
  Strings fields;
  for (const GroupKey* key : grouped) fields.push_back(key->json_key + std::string(".keyword"));
  fields.insert(fields.end(), other_fields.begin(), other_fields.end());
  for (size_t first = 0; first + 1 < grouping.edges.size(); first += kPeriodsPerRequest) {
    const Time* edges = &grouping.edges[first];
    const size_t periods = std::min(kPeriodsPerRequest, grouping.edges.size() - 1 - first);
    const Window span{edges[0], edges[periods]};
    if (span.overlap(extent.from, extent.to) == 0) continue;
    const auto take = [&](const json::Value& group) {
      const json::Value& key = part_of(group, "key");
      GpuTime sum;
      for (size_t k = 0; k < grouped.size(); ++k) {
        const Dimension dimension = grouped[k]->dimension();
        const std::string name = json::text(key, fields[k]);
        sum.set_name(dimension, dimension == Dimension::kPartition ? first_partition(name) : name);
      }
      sum.node = json::text(key, "node.keyword");
      sum.gpu_index = json::uint32(key, "gpu_index");
      sum.type = json::text(key, "gpu_type.keyword");
      sum.period = first;
      for (const Time seconds : seconds_by_period(group, edges, periods)) {
        sum.gpu_seconds = static_cast<double>(seconds);
        if (seconds > 0) visit(key, sum);
        ++sum.period;
      }
    };
    json::Builder events;
    events.object();
    for (const char* field : {"@start", "@end"}) add_events(events, field, edges, periods);
    search.group(all_of({query, time_before("@start", span.to), time_from("@end", span.from)}),
                 fields, events.finish(), take, 2 * periods);
  }
}

}  // namespace gpuidx::elastic
