#include "query/stragglers.h"

#include <algorithm>

#include "analysis/health/advice.h"
#include "analysis/slow_cards.h"
#include "query/usage_records.h"

namespace gpuidx {
namespace {

constexpr size_t kGpusReadAtOnce = 4096;
constexpr Time kSlowCardMemory = 7 * kDay;
// One user's jobs may load their cards unevenly.
constexpr size_t kSeveralUsers = 2;
// Some models always run at a low clock, and `health` must answer within seconds.
constexpr size_t kMostUsersOfACard = 4;
constexpr size_t kMostComparedJobs = 400;

struct Marked {
  Time seconds = 0;
  std::string username;
  Window span = kNoTime;
};

using CardJob = std::tuple<std::string, Gpu, uint32_t>;  // with the cluster

// Each job and GPU whose records have at least so many seconds under the mark.
std::map<CardJob, Marked> find_marked(Reader& store, RecordFilter filter, const char* mark,
                                      Time least) {
  filter.having = mark;
  std::map<CardJob, Marked> found;
  for (const Kind kind : {Kind::kLatestUsage, Kind::kUsage}) {
    store.records(kind, filter, [&](const json::Value& record) {
      const Usage usage = usage_from_json(record);
      Marked& marked = found[{usage.cluster, usage.gpu, usage.jobid}];
      marked.seconds += json::integer(record, mark).value_or(0);
      marked.username = usage.username;
      marked.span.widen(usage.start, usage.end);
    });
  }
  for (auto each = found.begin(); each != found.end();)
    each = each->second.seconds < least ? found.erase(each) : std::next(each);
  return found;
}

// Of each card with several users, the latest job of each.
RecordFilter jobs_to_compare(const std::map<CardJob, Marked>& marked) {
  using Job = std::pair<const CardJob, Marked>;
  std::map<std::pair<std::string, Gpu>, std::map<std::string, const Job*>> by_card;
  for (const Job& job : marked) {
    const Job*& latest =
        by_card[{std::get<0>(job.first), std::get<1>(job.first)}][job.second.username];
    if (latest == nullptr || latest->second.span.to < job.second.span.to) latest = &job;
  }
  RecordFilter filter{kNoTime};
  for (const auto& [card, by_user] : by_card) {
    if (by_user.size() < kSeveralUsers || filter.jobids.size() >= kMostComparedJobs) continue;
    auto next = by_user.begin();
    for (size_t i = 0; i < std::min(by_user.size(), kMostUsersOfACard); ++i, ++next) {
      const auto& [job, mark] = *next->second;
      filter.clusters.insert(card.first);
      filter.jobids.insert(std::get<2>(job));
      filter.window.widen(mark.span.from, mark.span.to);
    }
  }
  return filter;
}

}  // namespace

void for_each_hung_run(RunQuery& query, Time after, const HungRunVisitor& visit) {
  const Window& window = query.filter().window;
  RecordFilter near{
      {std::max<Time>(0, window.from - after), std::min(kEndOfTime, window.to + after)},
      query.filter().clusters};
  std::set<uint32_t> jobids;
  for (const auto& [key, marked] : find_marked(query.store(), near, kSpinningSeconds, after / 2))
    jobids.insert(std::get<2>(key));
  if (jobids.empty()) return;

  std::vector<Run> runs;
  const auto keep = [&](const Run& run) {
    if (jobids.count(run.jobid) != 0) runs.push_back(run);
  };
  RunFilter stored = query.stored_filter();
  if (stored.jobs.empty()) {
    for (const uint32_t id : jobids) stored.jobs.push_back({id, {}, std::nullopt});
  }
  query.store().runs(stored, Detail::kBrief, keep);
  for (const Run& run : query.running()) keep(run);
  while (!runs.empty()) {
    std::vector<Run> batch;
    for (size_t gpus = 0; gpus < kGpusReadAtOnce && !runs.empty(); runs.pop_back())
      gpus += gpu_count(batch.emplace_back(std::move(runs.back())).holds());
    const UsageIndex usage = read_usage(query.store(), batch);
    for (const Run& run : batch) {
      const std::vector<Hang> hangs = hangs_of(usage.gpus_of(run), after);
      if (!hangs.empty()) visit(run, usage, hangs);
    }
  }
}

void add_slow_cards(Reader& store, RecordFilter filter, health::Records& records) {
  filter.window = {now() - kSlowCardMemory, kEndOfTime};
  const RecordFilter jobs =
      jobs_to_compare(find_marked(store, filter, kLowClockSeconds, kSlowAfter));
  if (jobs.jobids.empty()) return;
  const UsageIndex usage = read_usage(store, jobs);
  // A job that still runs has no record, and one that has tells the types of its GPUs.
  std::map<UsageIndex::Job, Run> running = usage.stand_ins();
  std::vector<Run> runs;
  RunFilter stored{jobs.window, jobs.clusters};
  for (const uint32_t id : jobs.jobids) stored.jobs.push_back({id, {}, std::nullopt});
  store.runs(stored, Detail::kBrief, [&](const Run& run) {
    runs.push_back(run);
    running.erase({run.jobid, run.cluster});
  });
  for (auto& [job, run] : running) runs.push_back(std::move(run));

  std::map<std::tuple<std::string, Gpu, std::string>, std::pair<NameSet, Time>> victims;
  for (const Run& run : runs) {
    for (const SlowCard& slow : slow_cards_of(usage.gpus_of(run))) {
      auto& [users, last] = victims[{run.cluster, slow.gpu, slow.uuid}];
      users.insert(run.username);
      last = std::max(last, slow.span.to);
    }
  }
  for (const auto& [card, hurt] : victims) {
    const auto& [cluster, gpu, uuid] = card;
    if (hurt.first.size() >= kSeveralUsers && allows(filter.nodes, gpu.node))
      records.events.push_back({cluster, gpu, uuid, hurt.second, health::kSlowInJobs});
  }
}

}  // namespace gpuidx
