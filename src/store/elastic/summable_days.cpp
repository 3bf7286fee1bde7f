#include <cmath>
#include <map>

#include "store/elastic/gpu_sums.h"

namespace gpuidx::elastic {
namespace {

constexpr size_t kMaxStretches = 100;  // a query may have 1,024 clauses

// What the job records name, less what the GPU documents do.
struct Day {
  double gpus = 0;
  double jobid_sum = 0;
  bool all_indexed = false;
};

void for_each_day(const Search& search, const Clause& query, std::string_view aggregations,
                  const std::function<void(Time, const json::Value&)>& visit) {
  const json::Document answer = search.ask(
      query, fmt::format(R"("size":0,"aggs":{{"days":{{"date_histogram":{{"field":"@end",)"
                         R"("fixed_interval":"1d","min_doc_count":1}},"aggs":{{{}}}}}}})",
                         aggregations));
  for (const json::Value& bucket :
       json::array(part_of(part_of(answer, "aggregations"), "days"), "buckets")) {
    visit(json::integer(bucket, "key").value_or(0) / 1000, bucket);
  }
}

// Stretches of days that agree. They reach over days on which nothing ended.
std::vector<Window> agreeing_stretches(const std::map<Time, Day>& days) {
  std::vector<Window> stretches;
  bool continues = false;
  for (const auto& [start, day] : days) {
    const bool agrees = day.all_indexed && day.gpus == 0 && std::abs(day.jobid_sum) < 0.5;
    if (agrees && !continues) stretches.push_back({start, start});
    if (agrees) stretches.back().to = start + kDay;
    continues = agrees;
  }
  stretches.resize(std::min(stretches.size(), kMaxStretches));
  return stretches;
}

}  // namespace

std::optional<SummableDays> find_summable_days(const Search& jobs, const Clause& job_query,
                                               const Search& gpus, const Clause& gpu_query) {
  std::map<Time, Day> days;
  try {
    for_each_day(
        gpus, gpu_query, R"("jobids":{"sum":{"field":"jobid"}})",
        [&](Time start, const json::Value& bucket) {
          days[start] = {-json::number(bucket, "doc_count").value_or(0), -metric(bucket, "jobids")};
        });
  } catch (const Error&) {
    return std::nullopt;  // the job records say the same, more slowly
  }
  if (days.empty()) return std::nullopt;

  Window extent = kNoTime;
  const std::string aggregations =
      R"("jobid":{"weighted_avg":{"value":{"field":"jobid"},"weight":{"field":"gpu_count"}}},)" +
      std::string(kSurvey);
  for_each_day(jobs, job_query, aggregations, [&](Time start, const json::Value& bucket) {
    const double count = metric(bucket, "gpus");
    days[start].gpus += count;
    days[start].jobid_sum += count * metric(bucket, "jobid");
    days[start].all_indexed = metric(bucket, "ids") == count;
    widen_extent(extent, bucket);
  });

  Clauses stretches;
  for (const Window& stretch : agreeing_stretches(days)) {
    stretches.push_back(all_of({time_from("@end", stretch.from), time_before("@end", stretch.to)}));
  }
  if (stretches.empty()) return std::nullopt;
  return SummableDays{any_of(stretches), extent};
}

}  // namespace gpuidx::elastic
