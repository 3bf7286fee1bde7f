#include "query/suspect_search.h"

#include <algorithm>

#include "base/error.h"
#include "query/health_records.h"
#include "record/usage.h"

namespace gpuidx {
namespace {

using suspects::CardId;
using suspects::kUnknownIndex;

// A finding on a node is about each of its cards.
bool is_about(const suspects::Finding& finding, const CardId& card) {
  return finding.node == card.gpu.node &&
         (!finding.index || (finding.index == card.gpu.index && finding.life == card.life));
}

// One cluster, from its runs to its rows.
struct ClusterCase {
  suspects::History history;
  suspects::Tenancy tenancy;
  suspects::NodeReports reports = {};
  std::map<CardId, std::vector<CardRun>> timelines = {};
  Examined examined = {};
  std::set<CardId> of_chosen_runs = {};
  std::map<CardId, std::map<uint32_t, Time>> xids = {};  // when each was last seen

  void note_xid(const Gpu& slot, const Window& span, uint32_t xid) {
    const auto tenant = tenancy.tenant_at(slot, health::middle_of(span.from, span.to));
    if (span.from < tenant.counts_from || health::fault_of_xid(xid) == health::Fault::kOther)
      return;
    Time& last = xids[tenant.card][xid];
    last = std::max(last, span.to);
  }

  bool has_hardware_errors(const CardId& card) const {
    const auto seen = xids.find(card);
    return seen != xids.end() &&
           std::any_of(seen->second.begin(), seen->second.end(), [](const auto& xid) {
             return health::fault_of_xid(xid.first) == health::Fault::kHardware;
           });
  }

  // Hardware errors count also on a card that has no finished run.
  void add_unused_cards(std::vector<suspects::Finding>& findings) const {
    for (const auto& seen : xids) {
      const CardId& card = seen.first;
      const auto covers = [&](const suspects::Finding& finding) {
        return is_about(finding, card) && (finding.index || calls_for_action(finding.verdict));
      };
      if (has_hardware_errors(card) && std::none_of(findings.begin(), findings.end(), covers))
        findings.push_back({card.gpu.node, card.gpu.index, card.life});
    }
  }

  Suspicion describe(Suspicion row) const {
    for (const auto& [card, seen] : xids) {
      if (!is_about(row, card)) continue;
      for (const auto& [xid, last] : seen) row.xids.push_back({card.gpu.index, xid, last});
    }
    for (const auto& [card, runs] : timelines) {
      if (!is_about(row, card)) continue;
      std::vector<CardRun>& own = row.timelines[card.gpu] = runs;
      std::sort(own.begin(), own.end(), [](const CardRun& a, const CardRun& b) {
        return std::tie(a.run.start, a.run.end, a.run.run_id) <
               std::tie(b.run.start, b.run.end, b.run.run_id);
      });
    }
    // A whole node counts as repaired once each of its cards is.
    Window renewals = kNoTime;
    for (auto gpu = examined.gpus.lower_bound({row.node, 0});
         gpu != examined.gpus.end() && gpu->node == row.node; ++gpu) {
      if (gpu->index != kUnknownIndex) row.node_gpus = gpu->index + 1;
      const Time renewed = tenancy.renewed(*gpu, kEndOfTime);
      renewals.widen(renewed, renewed);
    }
    if (renewals.from > tenancy.window.to) row.repaired_later = renewals.to;
    if (!row.index) return row;
    const CardId card{row.gpu(), row.life};
    if (row.life != nullptr) row.card = row.life->card;
    row.repaired = tenancy.clean_since(card);
    row.repaired_later = tenancy.repaired_later(card);
    if (has_hardware_errors(card))
      row.verdict = std::min(row.verdict, suspects::Verdict::kHardwareErrors);
    return row;
  }
};

class SuspectSearch {
 public:
  SuspectSearch(Reader& store, const SuspectQuery& query)
      : store_(store), query_(query), by_run_(query.filter) {
    compared_ = {query.filter.window, query.filter.clusters};
    by_run_.window = {};
    by_run_.nodes.clear();
    by_run_.gpus.clear();
  }

  SuspectAnswer run() {
    choose_window();
    health::Records records = read_cards(store_, compared_.clusters);
    records.events = read_incriminating_events(store_, {compared_.window, compared_.clusters});
    for (auto& [cluster, reports] :
         read_node_reports(store_, {compared_.window, compared_.clusters}, records.events))
      case_of(cluster).reports = std::move(reports);
    store_.runs(compared_, Detail::kBrief, [&](const Run& run) {
      ClusterCase& each = case_of(run.cluster);
      each.history.add(run, each.reports);
    });
    for (const Card& card : records.cards) case_of(card.cluster).examined.gpus.insert(card.gpu);
    for (auto& [cluster, each] : cases_) {
      for (size_t node = 0; node < each.history.indices.size(); ++node) {
        for (const uint32_t index : each.history.indices[node])
          each.examined.gpus.insert({each.history.nodes.texts()[node], index});
      }
    }
    note_repairs();
    records.cards.insert(records.cards.end(), answer_.repairs.begin(), answer_.repairs.end());
    *answer_.cards = health::CardHistory(records);
    read_xids(records.events);
    if (by_run_.picks_runs()) read_chosen_runs();
    if (!query_.filter.gpus.empty()) read_timelines();
    for (auto& [cluster, each] : cases_) judge(cluster, each);
    std::stable_sort(answer_.rows.begin(), answer_.rows.end(), suspects::is_worse);
    return std::move(answer_);
  }

 private:
  ClusterCase& case_of(const std::string& cluster) {
    const auto known = cases_.find(cluster);
    if (known != cases_.end()) return known->second;
    return cases_[cluster] = {suspects::History(query_.failure_states),
                              {answer_.cards, cluster, compared_.window}};
  }

  void choose_window() {
    RunFilter last_week = compared_;
    last_week.window.from = std::max<Time>(1, last_week.window.to - 7 * kDay);
    if (query_.may_reach_back && !has_any_run(store_, last_week)) compared_.window.from = 0;
  }

  void note_repairs() {
    const Repairs& repairs = query_.repairs;
    std::map<std::string, NameSet> clusters_with;
    for (const auto& repair : repairs.gpus) clusters_with.try_emplace(repair.first.label());
    for (const auto& repair : repairs.nodes) clusters_with.try_emplace(repair.first);
    for (const auto& [cluster, each] : cases_) {
      for (Gpu gpu : each.examined.gpus) {
        const Time time = repairs.of(gpu);
        if (gpu.index == kUnknownIndex && each.examined.gpus.count({gpu.node, 0}) == 0)
          gpu.index = 0;
        if (time == 0 || gpu.index == kUnknownIndex) continue;
        answer_.repairs.push_back({cluster, gpu, time, "manual"});
        for (const std::string& name : {gpu.label(), gpu.node}) {
          if (clusters_with.count(name) != 0) clusters_with[name].insert(cluster);
        }
      }
    }
    for (const auto& [name, clusters] : clusters_with) {
      if (clusters.empty()) fail("--repaired names {}, which no run in this window used", name);
      if (query_.records_repairs && clusters.size() > 1) {
        fail("{} is in the clusters {}; choose one with -M", name,
             join({clusters.begin(), clusters.end()}, " and "));
      }
    }
  }

  void read_xids(const std::vector<HealthEvent>& events) {
    const RecordFilter with_xids = records_with("xids", compared_.window, compared_.clusters);
    store_.records(Kind::kUsage, with_xids, [&](const json::Value& record) {
      const Usage usage = usage_from_json(record);
      for (const uint32_t xid : usage.xids)
        case_of(usage.cluster).note_xid(usage.gpu, {usage.start, usage.end}, xid);
    });
    for (const HealthEvent& event : events) {
      if (event.xid)
        case_of(event.cluster).note_xid(event.gpu, {event.time, event.time}, *event.xid);
    }
  }

  // A job that is named is found however old it is.
  void read_chosen_runs() {
    RunFilter filter = by_run_;
    filter.window = compared_.window;
    if (!by_run_.jobs.empty()) {
      filter = {{}, by_run_.clusters};
      filter.jobs = by_run_.jobs;
    }
    std::set<uint32_t> ids;
    store_.runs(filter, Detail::kBrief, [&](const Run& run) {
      ids.insert({run.jobid, run.array_job_id.value_or(0), run.het_job_id});
      if (by_run_.matches(run)) choose_cards_of(run);
    });
    for (const JobSelector& job : by_run_.jobs) {
      if (ids.count(job.id) == 0) fail("the store has no finished run of job {}", job.id);
    }
  }

  void choose_cards_of(const Run& run) {
    ClusterCase& each = case_of(run.cluster);
    const Time time = health::middle_of(run.start, run.end);
    for (const GpuHold& hold : run.holds()) {
      for (const uint32_t index : hold.indices) {
        if (by_run_.selects(hold, index))
          each.of_chosen_runs.insert(each.tenancy.tenant_at({hold.node, index}, time).card);
      }
    }
    suspects::for_each_place(run, [&](const std::string& node, uint32_t index) {
      if (index == kUnknownIndex) each.of_chosen_runs.insert(CardId{{node, index}});
    });
  }

  void read_timelines() {
    const std::set<Gpu>& named = query_.filter.gpus;
    RunFilter filter = compared_;
    filter.gpus = named;
    for (const health::Stay& stay : answer_.cards->stays()) {
      if (named.count(health::latest_stay(stay, stay.card.cluster).card.gpu) != 0)
        filter.gpus.insert(stay.card.gpu);
    }
    store_.runs(filter, Detail::kBrief, [&](const Run& run) {
      ClusterCase& each = case_of(run.cluster);
      for (const Gpu& slot : distinct_gpus(run.holds())) {
        const auto tenant = each.tenancy.tenant_at(slot, health::middle_of(run.start, run.end));
        if (named.count(tenant.card.gpu) == 0 || tenant.counts_from == kEndOfTime) continue;
        each.timelines[tenant.card].push_back(
            {slot, run, each.reports.outcome_of(run, query_.failure_states)});
      }
    });
  }

  bool is_chosen(const ClusterCase& each, const CardId& card) const {
    const RunFilter& filter = query_.filter;
    return (filter.nodes.empty() || filter.nodes.count(card.gpu.node) != 0) &&
           (filter.gpus.empty() || filter.gpus.count(card.gpu) != 0) &&
           (!by_run_.picks_runs() || each.of_chosen_runs.count(card) != 0);
  }

  void judge(const std::string& cluster, ClusterCase& each) {
    Examined& examined = each.examined;
    const RunFilter& filter = query_.filter;
    const bool wants_quiet = query_.shows_all || !filter.gpus.empty();
    const auto is_asked_about = [&](const CardId& card) {
      return is_chosen(each, card) && (wants_quiet || each.has_hardware_errors(card));
    };
    examined.ranking = rank(each.history, {each.tenancy, query_.false_alarms, is_asked_about});
    each.history = suspects::History();
    std::vector<suspects::Finding> findings = std::move(examined.ranking.findings);
    each.add_unused_cards(findings);

    NameSet chosen_nodes;
    for (const Gpu& gpu : examined.gpus) {
      for (const suspects::Tenant& tenant : each.tenancy.tenants(gpu)) {
        if (is_chosen(each, {gpu, tenant.card.life}) || is_chosen(each, tenant.card))
          chosen_nodes.insert(gpu.node);
      }
    }
    examined.is_chosen = !chosen_nodes.empty() ||
                         (!filter.picks_runs() && filter.nodes.empty() && filter.gpus.empty());
    for (suspects::Finding& finding : findings) {
      Suspicion row = each.describe({std::move(finding), cluster});
      if (row.index ? !is_chosen(each, {row.gpu(), row.life}) : chosen_nodes.count(row.node) == 0)
        continue;
      examined.is_chosen = true;
      answer_.rows.push_back(std::move(row));
    }
    answer_.has_choice |= examined.is_chosen;
    answer_.clusters[cluster] = std::move(examined);
  }

  Reader& store_;
  const SuspectQuery& query_;
  RunFilter by_run_;  // the filters that choose the cards of certain runs
  RunFilter compared_;
  std::map<std::string, ClusterCase> cases_;
  SuspectAnswer answer_;
};

}  // namespace

Time Repairs::of(const Gpu& gpu) const {
  return std::max(gpus.count(gpu) != 0 ? gpus.at(gpu) : 0,
                  nodes.count(gpu.node) != 0 ? nodes.at(gpu.node) : 0);
}

SuspectAnswer search_for_suspects(Reader& store, const SuspectQuery& query) {
  return SuspectSearch(store, query).run();
}

SuspectAnswer usual_suspects(Reader& store, const NameSet& clusters) {
  SuspectQuery query;
  query.filter = {{now() - kUsualSuspectWindow, now()}, clusters};
  return search_for_suspects(store, query);
}

}  // namespace gpuidx
