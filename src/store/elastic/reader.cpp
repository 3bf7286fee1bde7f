#include "store/reader.h"
#include "store/backends.h"
#include "store/elastic/documents.h"
#include "store/elastic/gpu_sums.h"
#include "store/elastic/run_query.h"

namespace gpuidx::elastic {
namespace {

Clause record_query(Kind kind, const RecordFilter& filter, const std::string& job_index) {
  Clauses clauses{text_in("job_index", {job_index}),
                  text_in("kind", {std::string(kind_name(kind))}), touching(filter.window),
                  text_maybe_in("cluster", filter.clusters), text_maybe_in("node", filter.nodes)};
  if (!filter.jobids.empty() && filter.jobids.size() <= kMaxTerms) {
    clauses.push_back(number_in("jobid", filter.jobids));
  }
  if (!filter.having.empty()) clauses.push_back(exists(filter.having));
  if (filter.starts_from != 0) clauses.push_back(time_from("@start", filter.starts_from));
  if (!filter.keys.empty()) {
    clauses.push_back(
        any_of({number_in("xid", numeric_ids(filter.keys)), text_maybe_in("event", filter.keys),
                text_maybe_in("ends", filter.keys), text_maybe_in("gpu_uuid", filter.keys)}));
  }
  return all_of(clauses);
}

class ElasticReader : public Reader {
 public:
  ElasticReader(const StoreOptions& options, WarningSink warn)
      : client_(options), jobs_(client_, client_.address().job_index), warn_(std::move(warn)) {}

  void runs(const RunFilter& filter, Detail detail, const RunVisitor& visit) override {
    scan(filter, query_for(filter, jobs_), detail, visit);
  }

  void gpu_time(const RunFilter& filter, const Grouping& grouping, const SumVisitor& visit_sum,
                const RunVisitor& visit_run) override {
    const Clause done = sum_on_server(client_, filter, grouping, visit_sum);
    RunClauses rest = query_for(filter, jobs_);
    rest.own = all_of({rest.own, none_of({done})});
    scan(filter, rest, Detail::kBrief, visit_run);
  }

  void records(Kind kind, const RecordFilter& filter, const RecordVisitor& visit) override {
    scan_records(kind, filter, record_query(kind, filter, jobs_.indices()), visit);
  }

  Window usage_extent() override {
    try {
      return extent_of({client_, index_of(Kind::kUsage, "*")},
                       record_query(Kind::kUsage, {}, jobs_.indices()));
    } catch (const Refusal& refusal) {
      own_up(Kind::kUsage, refusal);
      return kNoTime;
    }
  }

  void usage_sums(const RecordFilter& filter, const Summing& summing, const UsageVisitor& visit_sum,
                  const RecordVisitor& visit_record) override {
    const Clause wanted = all_of({record_query(Kind::kUsage, filter, jobs_.indices()),
                                  time_from("@start", summing.starts.from),
                                  time_before("@start", summing.starts.to + 1)});
    const Clause summed = all_of({can_be_summed(), time_before("@end", summing.until + 1)});
    sum_usage({client_, index_of(Kind::kUsage, "*")}, all_of({wanted, summed}),
              summing.names_owners, [&](const Usage& sum) {
                if (matches(filter, sum)) visit_sum(sum);
              });
    scan_records(Kind::kUsage, filter, all_of({wanted, none_of({summed})}), visit_record);
  }

 private:
  void own_up(Kind kind, const Refusal& refusal) {
    if (refusal.reply.is(404, "index_not_found_exception")) return;
    if (refusal.reply.status != 403) throw Error(refusal.what());
    warn_(fmt::format("{} records are left out: {}", kind_name(kind), refusal.what()));
  }

  void scan_records(Kind kind, const RecordFilter& filter, const Clause& query,
                    const RecordVisitor& visit) {
    const Search search(client_, index_of(kind, "*"));
    bool has_begun = false;
    const auto take = [&](const Hits& hits) {
      has_begun = true;
      for (json::Value& hit : hits) {
        if (!admits(kind, filter, hit)) continue;
        drop_search_fields(hit["_source"]);
        visit(hit["_source"]);
      }
    };
    try {
      search.scroll(query, kUnsorted, take);
    } catch (const Refusal& refusal) {
      if (has_begun) throw;
      own_up(kind, refusal);
    }
  }

  void scan(const RunFilter& filter, const RunClauses& query, Detail detail,
            const RunVisitor& visit) {
    RunScan{jobs_, filter, detail, visit, warn_, [this] { return unnamed_cluster(); }}.run(query);
  }

  bool admits(Kind kind, const RecordFilter& filter, const json::Value& hit) {
    const json::Value& record = part_of(hit, "_source");
    try {
      check_record(kind, record);
      return matches(filter, record);
    } catch (const Error& error) {
      warn_(left_out(hit, error));
      return false;
    }
  }

  // Without accounting, the stock plugin does not say which cluster it serves.
  std::string unnamed_cluster() {
    NameSet clusters = jobs_.values_of(is_own(), "cluster", [](auto& /*name*/) { return true; });
    records(Kind::kMark, {},
            [&](const json::Value& mark) { clusters.insert(json::text(mark, "cluster")); });
    if (clusters.size() > 1) {
      warn_(fmt::format("{} serves several clusters, so stock documents that name none have none",
                        jobs_.indices()));
    }
    return clusters.size() == 1 ? *clusters.begin() : "";
  }

  Client client_;
  Search jobs_;
  WarningSink warn_;
};

}  // namespace

std::unique_ptr<Reader> open_reader(const StoreOptions& options, WarningSink warn) {
  return std::make_unique<ElasticReader>(options, std::move(warn));
}

}  // namespace gpuidx::elastic
