#include "query/suspect_search.h"

#include <algorithm>

#include "base/error.h"
#include "record/usage.h"

namespace gpuidx {
namespace {

using suspects::Verdict;

struct ClusterData {
  suspects::History history;
  std::set<Gpu> of_matching_runs;
  std::map<Gpu, suspects::CardFacts> cards;
  std::map<Gpu, std::map<uint32_t, Time>> xids;
  std::map<Gpu, Time> repaired_later = {};
};

bool narrows_rows(const RunFilter& filter) {
  return filter.picks_runs() || !filter.nodes.empty() || !filter.gpus.empty();
}

class SuspectSearch {
 public:
  SuspectSearch(Reader& store, const SuspectQuery& query)
      : store_(store), query_(query), by_run_(query.filter) {
    answer_.compared.window = query.filter.window;
    answer_.compared.clusters = query.filter.clusters;
    by_run_.window = {};
    by_run_.nodes.clear();
    by_run_.gpus.clear();
  }

  SuspectAnswer run() {
    choose_window();
    read_failed_steps();
    const std::vector<HealthEvent> events = read_health();
    store_.runs(answer_.compared, Detail::kBrief, [&](const Run& run) {
      data_of(run.cluster).history.add(run, answer_.reports[run.cluster]);
    });
    if (chooses_by_run_) read_chosen_runs();
    read_cards();
    read_xids(events);
    for (auto& [cluster, data] : clusters_) judge(cluster, data);
    std::stable_sort(answer_.rows.begin(), answer_.rows.end(), suspects::is_worse);
    return std::move(answer_);
  }

 private:
  ClusterData& data_of(const std::string& cluster) {
    const auto known = clusters_.find(cluster);
    if (known != clusters_.end()) return known->second;
    return clusters_[cluster] = {suspects::History(query_.failure_states), {}, {}, {}};
  }

  // A job that is named is found however old it is.
  void read_chosen_runs() {
    RunFilter filter = by_run_;
    filter.window = answer_.compared.window;
    if (!by_run_.jobs.empty()) {
      filter = {};
      filter.clusters = by_run_.clusters;
      filter.jobs = by_run_.jobs;
    }
    std::set<uint32_t> ids;
    store_.runs(filter, Detail::kBrief, [&](const Run& run) {
      ids.insert({run.jobid, run.array_job_id.value_or(0), run.het_job_id});
      if (by_run_.matches(run)) choose_gpus_of(run);
    });
    for (const JobSelector& job : by_run_.jobs) {
      if (ids.count(job.id) == 0) fail("the store has no finished run of job {}", job.id);
    }
  }

  void choose_gpus_of(const Run& run) {
    std::set<Gpu>& chosen = data_of(run.cluster).of_matching_runs;
    for (const GpuHold& hold : run.holds()) {
      for (const uint32_t index : hold.indices) {
        if (by_run_.selects(hold, index)) chosen.insert({hold.node, index});
      }
    }
    suspects::for_each_place(run, [&](const std::string& node, uint32_t index) {
      if (index == suspects::kUnknownIndex) chosen.insert({node, index});
    });
  }

  void choose_window() {
    RunFilter last_week = answer_.compared;
    last_week.window.from = std::max<Time>(1, last_week.window.to - 7 * kDay);
    if (query_.may_reach_back && !has_any_run(store_, last_week)) answer_.compared.window.from = 0;
  }

  void read_failed_steps() {
    RecordFilter filter = record_filter();
    filter.having = "failed_at";
    store_.records(Kind::kStep, filter, [&](const json::Value& record) {
      const Step step = step_from_json(record);
      answer_.reports[step.cluster].add(step);
    });
  }

  // Returns the Xids that are not the applications' doing.
  std::vector<HealthEvent> read_health() {
    std::vector<HealthEvent> xids;
    store_.records(Kind::kHealth, record_filter(), [&](const json::Value& record) {
      const HealthEvent event = health_event_from_json(record);
      if (event.time < answer_.compared.window.from) return;
      answer_.reports[event.cluster].add(event);
      if (event.xid && health::fault_of_xid(*event.xid) != health::Fault::kOther) {
        xids.push_back(event);
      }
    });
    return xids;
  }

  RecordFilter record_filter() const {
    return {answer_.compared.window, answer_.compared.clusters};
  }

  void read_cards() {
    std::map<std::pair<std::string, Gpu>, std::vector<Card>> records;
    for (const Card& card :
         read_all(store_, Kind::kCard, answer_.compared.clusters, card_from_json)) {
      records[{card.cluster, card.gpu}].push_back(card);
    }
    const Time end = answer_.compared.window.to;
    for (auto& [key, cards] : records) {
      const auto& [cluster, gpu] = key;
      const Time repaired = suspects::facts_of(cards).repaired;
      if (repaired > end && clusters_.count(cluster) != 0)
        data_of(cluster).repaired_later[gpu] = repaired;
      const auto is_later = [&](const Card& card) { return card.since > end; };
      cards.erase(std::remove_if(cards.begin(), cards.end(), is_later), cards.end());
      if (!cards.empty()) data_of(cluster).cards[gpu] = suspects::facts_of(std::move(cards));
    }
  }

  suspects::CardFacts card_of(const ClusterData& data, const Gpu& gpu) const {
    const auto known = data.cards.find(gpu);
    suspects::CardFacts facts = known == data.cards.end() ? suspects::CardFacts() : known->second;
    facts.repaired = std::max(facts.repaired, query_.repairs.of(gpu));
    return facts;
  }

  void read_xids(const std::vector<HealthEvent>& events) {
    RecordFilter filter = record_filter();
    filter.having = "xids";
    store_.records(Kind::kUsage, filter, [&](const json::Value& record) {
      const Usage usage = usage_from_json(record);
      ClusterData& data = data_of(usage.cluster);
      if (usage.start < card_of(data, usage.gpu).repaired) return;
      for (const uint32_t xid : usage.xids) {
        if (health::fault_of_xid(xid) == health::Fault::kOther) continue;
        Time& last = data.xids[usage.gpu][xid];
        last = std::max(last, usage.end);
      }
    });
    for (const HealthEvent& event : events) {
      ClusterData& data = data_of(event.cluster);
      if (event.time < card_of(data, event.gpu).repaired) continue;
      Time& last = data.xids[event.gpu][event.xid.value_or(0)];
      last = std::max(last, event.time);
    }
  }

  static bool has_hardware_errors(const ClusterData& data, const Gpu& gpu) {
    const auto seen = data.xids.find(gpu);
    return seen != data.xids.end() &&
           std::any_of(seen->second.begin(), seen->second.end(), [](const auto& xid) {
             return health::fault_of_xid(xid.first) == health::Fault::kHardware;
           });
  }

  bool is_chosen(const ClusterData& data, const Gpu& gpu) const {
    const RunFilter& filter = query_.filter;
    return (filter.nodes.empty() || filter.nodes.count(gpu.node) != 0) &&
           (filter.gpus.empty() || filter.gpus.count(gpu) != 0) &&
           (!chooses_by_run_ || data.of_matching_runs.count(gpu) != 0);
  }

  static Examined take_stock(const ClusterData& data) {
    const suspects::History& history = data.history;
    Examined examined;
    examined.unindexed_runs = history.unindexed_runs;
    examined.span = {kEndOfTime, 0};
    for (const suspects::Trial& trial : history.trials) {
      examined.span = {std::min(examined.span.from, trial.start),
                       std::max(examined.span.to, trial.end)};
    }
    std::vector<std::vector<bool>> seen(history.nodes.texts().size());
    for (const suspects::Slot& slot : history.held) {
      const auto [node, index] = std::pair(slot.node, slot.index);
      if (index == suspects::kUnknownIndex) {
        examined.unindexed_nodes.insert(history.nodes.texts()[node]);
        continue;
      }
      if (index >= seen[node].size()) seen[node].resize(index + 1);
      if (!seen[node][index]) examined.gpus.insert({history.nodes.texts()[node], index});
      seen[node][index] = true;
    }
    for (const auto& card : data.cards) examined.gpus.insert(card.first);
    return examined;
  }

  void judge(const std::string& cluster, ClusterData& data) {
    Examined& examined = answer_.clusters[cluster] = take_stock(data);
    suspects::Question question{query_.repairs, query_.false_alarms};
    for (const auto& card : data.cards) {
      question.repairs.gpus[card.first] = card_of(data, card.first).repaired;
    }
    const bool wants_quiet = query_.shows_all || !query_.filter.gpus.empty();
    question.is_asked_about = [&](const Gpu& gpu) {
      return is_chosen(data, gpu) && (wants_quiet || has_hardware_errors(data, gpu));
    };
    examined.ranking = suspects::rank(data.history, question);
    data.history = suspects::History();
    std::vector<suspects::Finding> findings = std::move(examined.ranking.findings);
    add_unused_cards(data, findings);

    NameSet chosen_nodes;
    for (const Gpu& gpu : examined.gpus) {
      if (is_chosen(data, gpu)) chosen_nodes.insert(gpu.node);
    }
    for (const std::string& node : examined.unindexed_nodes) {
      if (is_chosen(data, {node, suspects::kUnknownIndex})) chosen_nodes.insert(node);
    }
    examined.is_chosen = !chosen_nodes.empty() || !narrows_rows(query_.filter);
    for (suspects::Finding& finding : findings) {
      Suspicion row = with_hardware({std::move(finding), cluster, {}, {}}, data);
      row.node_gpus = gpus_on(row.node, examined);
      row.repaired_later = later_repair_of(row, examined, data);
      if (row.index ? is_chosen(data, row.gpu()) : chosen_nodes.count(row.node) != 0) {
        examined.is_chosen = true;
        answer_.rows.push_back(std::move(row));
      }
    }
  }

  static uint32_t gpus_on(const std::string& node, const Examined& examined) {
    const auto after = examined.gpus.upper_bound({node, kMaxGpuIndex});
    const bool has_any = after != examined.gpus.begin() && std::prev(after)->node == node;
    return has_any ? std::prev(after)->index + 1 : 0;
  }

  // A whole node counts as repaired once each of its cards is.
  static Time later_repair_of(const Suspicion& row, const Examined& examined,
                              const ClusterData& data) {
    Time latest = 0;
    for (auto gpu = examined.gpus.lower_bound({row.node, 0});
         gpu != examined.gpus.end() && gpu->node == row.node; ++gpu) {
      if (row.index && row.index != gpu->index) continue;
      const auto repair = data.repaired_later.find(*gpu);
      if (repair == data.repaired_later.end()) return 0;
      latest = std::max(latest, repair->second);
    }
    return latest;
  }

  // Hardware errors count also on a card that has no finished run.
  static void add_unused_cards(const ClusterData& data, std::vector<suspects::Finding>& findings) {
    for (const auto& seen : data.xids) {
      const Gpu& gpu = seen.first;
      const auto covers = [&](const suspects::Finding& finding) {
        return finding.node == gpu.node &&
               (finding.index ? finding.index == gpu.index : calls_for_action(finding.verdict));
      };
      if (!has_hardware_errors(data, gpu) ||
          std::any_of(findings.begin(), findings.end(), covers)) {
        continue;
      }
      findings.emplace_back().node = gpu.node;
      findings.back().index = gpu.index;
    }
  }

  Suspicion with_hardware(Suspicion row, const ClusterData& data) const {
    for (auto seen = data.xids.lower_bound({row.node, 0});
         seen != data.xids.end() && seen->first.node == row.node; ++seen) {
      if (row.index && row.index != seen->first.index) continue;
      for (const auto& [xid, last] : seen->second)
        row.xids.push_back({seen->first.index, xid, last});
    }
    if (!row.index) return row;
    row.card = card_of(data, row.gpu());
    if (has_hardware_errors(data, row.gpu())) {
      row.verdict = std::min(row.verdict, Verdict::kHardwareErrors);
    }
    return row;
  }

  Reader& store_;
  const SuspectQuery& query_;
  RunFilter by_run_;  // the filters that choose the GPUs of certain runs
  const bool chooses_by_run_ = by_run_.picks_runs();
  std::map<std::string, ClusterData> clusters_;
  SuspectAnswer answer_;
};

}  // namespace

SuspectAnswer search_for_suspects(Reader& store, const SuspectQuery& query) {
  return SuspectSearch(store, query).run();
}

}  // namespace gpuidx
