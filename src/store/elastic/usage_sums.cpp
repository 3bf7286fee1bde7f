#include <map>

#include "store/elastic/gpu_sums.h"

namespace gpuidx::elastic {
namespace {

// A record makes two buckets at most, and a few are shared. The server allows 65,535.
constexpr int64_t kRecordsPerRequest = 20000;
// For each GPU of a request, the server goes through the buckets of all.
constexpr size_t kNodesPerRequest = 18;

// The server spells each time out as well, which costs least in this way.
constexpr const char* kTimes =
    R"("first":{"min":{"field":"@start","format":"uuuu"}},"last":{"max":{"field":"@end","format":"uuuu"}})";
constexpr const char* kSamples =
    R"("sampled":{"sum":{"field":"sampled_seconds"}},"idle":{"sum":{"field":"idle_seconds"}},)"
    R"("util":{"weighted_avg":{"value":{"field":"util_mean"},"weight":{"field":"sampled_seconds"}}})";
constexpr const char* kEnergy = R"("energy":{"sum":{"field":"energy_joules"}})";

// Nested terms take half the time of a composite aggregation, but cannot be paged.
std::string each_value_of(const char* field, const std::string& inner) {
  return fmt::format(
      R"("{0}":{{"terms":{{"field":"{0}","size":65535,"order":{{"_key":"asc"}},"collect_mode":"depth_first"}},"aggs":{{{1}}}}})",
      field, inner);
}

json::Value::ConstArray buckets_of(const json::Value& outer, const char* field) {
  const json::Value& terms = part_of(outer, field);
  if (json::integer(terms, "sum_other_doc_count") != 0)
    fail("the search server left out some of its sums");
  return json::array(terms, "buckets");
}

// A sorted search passes over most records, where min and max would read all that were ever stored.
std::optional<Time> first_time(const Search& usage, const Clause& query, const char* field,
                               const char* order) {
  const json::Document answer = usage.ask(
      all_of({query, exists(field)}),
      fmt::format(
          R"("size":1,"_source":false,"sort":{{"{0}":{{"order":"{1}","unmapped_type":"date","numeric_type":"date"}}}})",
          field, order));
  const auto hits = json::array(part_of(answer, "hits"), "hits");
  if (hits.Empty()) return std::nullopt;
  return json::array(hits[0], "sort")[0].GetInt64() / 1000;
}

void divide_usage(const Search& usage, const Clause& query, Clauses& parts);

// False if all start in the same second.
bool divide_by_time(const Search& usage, const Clause& query, Clauses& parts) {
  const Window starts = extent_of(usage, query, "@start");
  if (starts.from >= starts.to) return false;
  const Clause is_early = time_before("@start", starts.from + (starts.to - starts.from + 1) / 2);
  for (const Clause& half : {is_early, none_of({is_early})})
    divide_usage(usage, all_of({query, half}), parts);
  return true;
}

// Cuts the records into parts that each fit one request: by node, and a long history of one by
// time.
void divide_usage(const Search& usage, const Clause& query, Clauses& parts) {
  NameSet nodes;
  int64_t records = 0;
  const auto close_part = [&] {
    if (!nodes.empty()) parts.push_back(all_of({query, text_in("node", std::exchange(nodes, {}))}));
    records = 0;
  };
  usage.group(query, {"node.keyword"}, "{}", [&](const json::Value& bucket) {
    const std::string node = json::text(part_of(bucket, "key"), "node.keyword");
    const int64_t count = json::integer(bucket, "doc_count").value_or(0);
    if (count > kRecordsPerRequest &&
        divide_by_time(usage, all_of({query, text_in("node", {node})}), parts))
      return;
    if (records + count > kRecordsPerRequest || nodes.size() == kNodesPerRequest) close_part();
    nodes.insert(node);
    records += count;
  });
  close_part();
}

Usage sum_in(const json::Value& job, Usage sum) {
  Window span = kNoTime;
  widen_extent(span, job);
  sum.start = span.from;
  sum.end = span.to;
  if (json::find(job, "sampled") == nullptr) return sum;
  sum.sampled_seconds = metric(job, "sampled");
  sum.idle_seconds = metric(job, "idle");
  sum.util_mean = sum.sampled_seconds > 0 ? metric(job, "util") : 0;
  if (json::find(job, "energy") != nullptr) sum.energy_joules = metric(job, "energy");
  return sum;
}

void visit_sums_of(const json::Value& cluster, const UsageVisitor& visit) {
  std::map<uint32_t, std::string> owners;
  if (json::find(cluster, "username.keyword") != nullptr) {
    for (const json::Value& user : buckets_of(cluster, "username.keyword")) {
      for (const json::Value& job : buckets_of(user, "jobid"))
        owners[json::uint32(job, "key").value_or(0)] = json::text(user, "key");
    }
  }
  Usage sum;
  sum.form = Usage::kSum;
  sum.cluster = json::text(cluster, "key");
  for (const json::Value& node : buckets_of(cluster, "node.keyword")) {
    for (const json::Value& gpu : buckets_of(node, "gpu_index")) {
      sum.gpu = {json::text(node, "key"), json::uint32(gpu, "key").value_or(0)};
      for (const json::Value& job : buckets_of(gpu, "jobid")) {
        sum.jobid = json::uint32(job, "key").value_or(0);
        sum.username = owners[sum.jobid];
        visit(sum_in(job, sum));
      }
    }
  }
}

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

void sum_usage(const Search& usage, const Clause& query, bool names_owners,
               const UsageVisitor& visit) {
  // Records with the same figures are summed together, so that none has to be counted.
  const Clause is_sampled = exists("sampled_seconds");
  const Clause is_metered = exists("energy_joules");
  const std::pair<Clause, Strings> sorts[] = {
      {is_metered, {kTimes, kSamples, kEnergy}},
      {all_of({is_sampled, none_of({is_metered})}), {kTimes, kSamples}},
      {none_of({is_sampled}), {kTimes}}};
  for (const auto& [sort, figures] : sorts) {
    Clauses parts;
    divide_usage(usage, all_of({query, sort}), parts);
    const std::string sums = each_value_of(
        "node.keyword", each_value_of("gpu_index", each_value_of("jobid", join(figures, ","))));
    const std::string owners =
        names_owners ? "," + each_value_of("username.keyword", each_value_of("jobid", "")) : "";
    const std::string members =
        fmt::format(R"("size":0,"aggs":{{{}}})", each_value_of("cluster.keyword", sums + owners));
    usage.ask_each(parts, members, [&](const json::Value& answer) {
      for (const json::Value& cluster :
           buckets_of(part_of(answer, "aggregations"), "cluster.keyword"))
        visit_sums_of(cluster, visit);
    });
  }
}

Window extent_of(const Search& usage, const Clause& query, const char* last_field) {
  return {first_time(usage, query, "@start", "asc").value_or(kNoTime.from),
          first_time(usage, query, last_field, "desc").value_or(kNoTime.to)};
}

}  // namespace gpuidx::elastic
