#include "store/elastic/reader_runs.h"

#include "record/run_json.h"

namespace gpuidx::elastic {

RunScan::RunScan(const Search& jobs, const RunFilter& filter, Detail detail,
                 const RunVisitor& visit, WarningSink warn,
                 std::function<std::string()> unnamed_cluster)
    : jobs_(jobs),
      filter_(filter),
      detail_(detail),
      visit_(visit),
      warn_(std::move(warn)),
      find_unnamed_cluster_(std::move(unnamed_cluster)) {}

std::optional<Run> RunScan::read(const json::Value& hit, bool is_stock) {
  const json::Value& document = part_of(hit, "_source");
  if (is_stock && !unnamed_cluster_ && json::find(document, "cluster") == nullptr) {
    unnamed_cluster_ = find_unnamed_cluster_();
  }
  try {
    const auto from_json = detail_ == Detail::kBrief ? brief_run_from_json : run_from_json;
    return from_json(document, is_stock ? unnamed_cluster_.value_or("") : "");
  } catch (const Error& error) {
    warn_(fmt::format("document {} of {} is left out: {}", json::text(hit, "_id"),
                      json::text(hit, "_index"), error.what()));
    return std::nullopt;
  }
}

// For each id that one of our records has, the index with the copy that counts.
std::map<std::string, std::string> RunScan::best_indices(const NameSet& run_ids) const {
  std::map<std::string, std::pair<bool, std::string>> best;
  const auto take = [&](const Hits& hits) {
    for (const json::Value& hit : hits) {
      Run copy;
      copy.source = json::text(part_of(hit, "_source"), "source");
      // The names that a rollover gives sort by age.
      const std::pair rank(!copy.is_first_hand(), json::text(hit, "_index"));
      auto& known = best.try_emplace(json::text(hit, "_id"), rank).first->second;
      known = std::min(known, rank);
    }
  };
  if (!run_ids.empty()) {
    jobs_.scroll(id_in(run_ids), fmt::format(R"({},"_source":["source"])", kUnsorted), take);
  }
  std::map<std::string, std::string> indices;
  for (const auto& [id, rank] : best) indices.emplace(id, rank.second);
  return indices;
}

void RunScan::own_records(const Clause& query) {
  jobs_.scroll(query, kUnsorted, [&](const Hits& hits) {
    // An id is unique in one index, but an alias can have several behind it.
    NameSet behind_alias;
    for (const json::Value& hit : hits) {
      if (json::text(hit, "_index") != jobs_.indices()) behind_alias.insert(json::text(hit, "_id"));
    }
    const auto best = best_indices(behind_alias);
    for (const json::Value& hit : hits) {
      const auto winner = best.empty() ? best.end() : best.find(json::text(hit, "_id"));
      if (winner != best.end() && winner->second != json::text(hit, "_index")) continue;
      const std::optional<Run> run = read(hit, false);
      if (run && filter_.matches(*run)) visit_(*run);
    }
  });
}

// Sorted by job, so that resizes can be chained and resent documents dropped without remembering
// more than one job.
void RunScan::stock_documents(const Clause& query) {
  std::string members = R"("sort":[{"jobid":{"unmapped_type":"long"}},"_doc"])";
  if (detail_ == Detail::kBrief) members += R"(,"_source":{"excludes":["script"]})";
  std::vector<Run> of_job;
  std::vector<Run> matching;
  jobs_.scroll(query, members, [&](const Hits& hits) {
    for (const json::Value& hit : hits) {
      std::optional<Run> run = read(hit, true);
      if (!run) continue;
      if (!of_job.empty() && of_job[0].jobid != run->jobid) finish_job(of_job, matching);
      of_job.push_back(std::move(*run));
    }
    visit_unless_own(matching);
  });
  finish_job(of_job, matching);
  visit_unless_own(matching);
}

void RunScan::finish_job(std::vector<Run>& documents, std::vector<Run>& matching) const {
  std::vector<Run> resized;
  std::vector<Run> runs;
  for (Run& run : documents) (run.state == "RESIZING" ? resized : runs).push_back(std::move(run));
  documents.clear();
  chain_stock_resizes(resized);
  std::move(resized.begin(), resized.end(), std::back_inserter(runs));
  NameSet seen;
  for (Run& run : runs) {
    if (seen.insert(run.run_id).second && filter_.matches(run)) matching.push_back(std::move(run));
  }
}

void RunScan::visit_unless_own(std::vector<Run>& runs) const {
  NameSet ids;
  for (const Run& run : runs) ids.insert(run.run_id);
  const auto own = best_indices(ids);
  for (const Run& run : runs) {
    if (own.count(run.run_id) == 0) visit_(run);
  }
  runs.clear();
}

}  // namespace gpuidx::elastic
