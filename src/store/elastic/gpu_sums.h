#pragma once

#include "record/dimensions.h"
#include "store/elastic/search.h"
#include "store/reader.h"

namespace gpuidx::elastic {

// The keys of the grouping that have one value for a whole run.
std::vector<const GroupKey*> run_keys(const Grouping& grouping);

// Older records may list all the partitions that a job asked for. It ran in the first.
inline std::string first_partition(const std::string& list) {
  return list.substr(0, list.find(','));
}

// The value of a metric aggregation; 0 if no document had one.
double metric(const json::Value& bucket, std::string_view name);

// Sums of how long documents lasted within each period. Only whole numbers are summed, since a
// dynamically mapped fraction has 24 bits and loses seconds; callers apply the weights.
struct PeriodSums {
  // `sum` has its group and period, and the seconds in gpu_seconds. `key` has the other fields.
  using Visitor = std::function<void(const json::Value& key, const GpuTime& sum)>;

  Clause query;
  Window extent;  // of the documents; periods outside it are not asked for
  Strings other_fields;

  void run(const Search& search, const Grouping& grouping, const Visitor& visit) const;
};

// Aggregations over job records, as members of a JSON object: their GPUs, those of them that have
// indices, and what widen_extent reads.
constexpr std::string_view kSurvey =
    R"("gpus":{"sum":{"field":"gpu_count"}},"ids":{"value_count":{"field":"gpu_ids.keyword"}},)"
    R"("first":{"min":{"field":"@start"}},"last":{"max":{"field":"@end"}})";

void widen_extent(Window& extent, const json::Value& bucket);

// Where GPU documents can stand in for job records.
struct SummableDays {
  Clause days;  // on @end, for either index
  Window extent;
};

// Compares, for each day on which runs ended, the GPUs that the job records name with the GPU
// documents: how many, and of which jobs. A day differs if documents are missing, outlive their
// records, or cannot tell all, as for a run with count-only GPUs. Nothing if no day agrees, or the
// documents cannot be read.
std::optional<SummableDays> find_summable_days(const Search& jobs, const Clause& job_query,
                                               const Search& gpus, const Clause& gpu_query);

// Has the server sum the GPU time of as many matching runs as it can sum exactly. Returns a clause
// for the job records that are thereby dealt with; the caller reads the others.
Clause sum_on_server(Client& client, const RunFilter& filter, const Grouping& grouping,
                     const SumVisitor& visit);

// The usage records that the server can add up, as Usage::can_be_summed decides for one.
Clause can_be_summed();

// Has the server add those that match, by job and GPU.
void sum_usage(const Search& usage, const Clause& query, bool names_owners,
               const UsageVisitor& visit);

// From the first start to the field's last time; backwards if nothing matches.
Window extent_of(const Search& usage, const Clause& query, const char* last_field = "@end");

}  // namespace gpuidx::elastic
