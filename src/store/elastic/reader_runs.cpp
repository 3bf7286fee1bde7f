#include "store/elastic/run_query.h"

#include <map>

#include "record/run_json.h"
#include "store/elastic/documents.h"

namespace gpuidx::elastic {
namespace {

std::optional<Run> read_hit(const RunScan& scan, const json::Value& hit,
                            const std::string& default_cluster) {
  const json::Value& document = part_of(hit, "_source");
  try {
    const auto from_json = scan.detail == Detail::kBrief ? brief_run_from_json : run_from_json;
    Run run = from_json(document, default_cluster);
    drop_stream_timestamp(hit, run);
    return run;
  } catch (const Error& error) {
    scan.warn(left_out(hit, error));
    return std::nullopt;
  }
}

// For each id that one of our records has, the copy that counts: whether it is first-hand, and its
// index.
auto best_copies(const Search& jobs, const NameSet& run_ids) {
  std::map<std::string, std::pair<bool, std::string>> best;
  const auto take = [&](const Hits& hits) {
    for (const json::Value& hit : hits) {
      const std::pair copy(is_first_hand(part_of(hit, "_source")), json::text(hit, "_index"));
      auto& known = best.try_emplace(json::text(hit, "_id"), copy).first->second;
      // The first first-hand copy, or the last. The names that a rollover gives sort by age.
      known = copy.first && known.first ? std::min(known, copy) : std::max(known, copy);
    }
  };
  if (!run_ids.empty()) {
    jobs.scroll(id_in(run_ids), fmt::format(R"({},"_source":["source"])", kUnsorted), take);
  }
  return best;
}

void scan_own_records(const RunScan& scan, const Clause& query) {
  const auto take = [&](const Hits& hits) {
    // An id is unique in one index, but an alias can have several behind it.
    NameSet behind_alias;
    for (const json::Value& hit : hits) {
      if (json::text(hit, "_index") != scan.jobs.indices())
        behind_alias.insert(json::text(hit, "_id"));
    }
    const auto best = best_copies(scan.jobs, behind_alias);
    for (const json::Value& hit : hits) {
      const auto winner = best.empty() ? best.end() : best.find(json::text(hit, "_id"));
      if (winner != best.end() && winner->second.second != json::text(hit, "_index")) continue;
      const std::optional<Run> run = read_hit(scan, hit, "");
      if (run && scan.filter.matches(*run)) scan.visit(*run);
    }
  };
  scan.jobs.scroll(query, kUnsorted, take, scan.detail == Detail::kBrief);
}

void finish_job(const RunScan& scan, std::vector<Run>& documents, std::vector<Run>& matching) {
  std::vector<Run> resized;
  std::vector<Run> runs;
  for (Run& run : documents)
    (run.state == State::kResizing ? resized : runs).push_back(std::move(run));
  documents.clear();
  chain_stock_resizes(resized);
  std::move(resized.begin(), resized.end(), std::back_inserter(runs));
  NameSet seen;
  for (Run& run : runs) {
    if (seen.insert(run.run_id).second && scan.filter.matches(run))
      matching.push_back(std::move(run));
  }
}

void visit_unless_own(const RunScan& scan, std::vector<Run>& runs) {
  NameSet ids;
  for (const Run& run : runs) ids.insert(run.run_id);
  const auto own = best_copies(scan.jobs, ids);
  for (const Run& run : runs) {
    if (own.count(run.run_id) == 0) scan.visit(run);
  }
  runs.clear();
}

// Sorted by job, so that resizes can be chained and resent documents dropped without remembering
// more than one job.
void scan_stock_documents(const RunScan& scan, const Clause& query) {
  std::string members = R"("sort":[{"jobid":{"unmapped_type":"long"}},"_doc"])";
  if (scan.detail == Detail::kBrief) members += R"(,"_source":{"excludes":["script"]})";
  std::optional<std::string> unnamed_cluster;
  std::vector<Run> of_job;
  std::vector<Run> matching;
  scan.jobs.scroll(query, members, [&](const Hits& hits) {
    for (const json::Value& hit : hits) {
      if (!unnamed_cluster && json::find(part_of(hit, "_source"), "cluster") == nullptr) {
        unnamed_cluster = scan.unnamed_cluster();
      }
      std::optional<Run> run = read_hit(scan, hit, unnamed_cluster.value_or(""));
      if (!run) continue;
      if (!of_job.empty() && of_job[0].jobid != run->jobid) finish_job(scan, of_job, matching);
      of_job.push_back(std::move(*run));
    }
    visit_unless_own(scan, matching);
  });
  finish_job(scan, of_job, matching);
  visit_unless_own(scan, matching);
}

}  // namespace

std::string left_out(const json::Value& hit, const Error& error) {
  return fmt::format("document {} of {} is left out: {}", json::text(hit, "_id"),
                     json::text(hit, "_index"), error.what());
}

void RunScan::run(const RunClauses& query) const {
  scan_own_records(*this, query.own);
  scan_stock_documents(*this, query.stock);
}

}  // namespace gpuidx::elastic
