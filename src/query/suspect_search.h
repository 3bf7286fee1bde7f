#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "analysis/health/advice.h"
#include "analysis/suspects/ranking.h"
#include "store/reader.h"

namespace gpuidx {

constexpr Time kUsualSuspectWindow = 90 * kDay;

// When cards were repaired, as --repaired says.
struct Repairs {
  std::map<Gpu, Time> gpus;
  std::map<std::string, Time> nodes;  // all of the node's cards

  Time of(const Gpu& gpu) const;
};

struct SuspectQuery {
  // Its window and clusters choose the runs that are compared. The rest only chooses rows.
  RunFilter filter;
  // Whether all history is wanted if nothing ran in the window's last week.
  bool may_reach_back = false;
  States failure_states = suspects::kDefaultFailureStates;
  Repairs repairs;               // beside those in the store
  bool records_repairs = false;  // each must then be of one cluster
  double false_alarms = suspects::Question().false_alarms;
  bool shows_all = false;
};

struct XidSighting {
  uint32_t index = 0;
  uint32_t xid = 0;
  Time last = 0;  // of a health event, or the end of the last usage record that has it
};

struct Suspicion : suspects::Finding {
  std::string cluster;
  Card card = {};
  std::vector<XidSighting> xids = {};  // since the repair, without those of applications
  Time repaired = 0;                   // or came new; earlier runs do not count
  Time repaired_later = 0;  // after the window, so the finding is about a card that is gone
  uint32_t node_gpus = 0;   // as far as the records show

  bool needs_action() const { return calls_for_action(verdict) && repaired_later == 0; }
  bool is_about(const suspects::CardId& id) const {
    return id.gpu.node == node && (!index || (index == id.gpu.index && life == id.life));
  }
  std::vector<const health::Stay*> stays() const {
    return life != nullptr ? life->stays : std::vector<const health::Stay*>();
  }
  Gpu gpu() const { return {node, index.value_or(0)}; }
  std::string label() const { return index ? gpu().label() : node; }
};

struct Examined {
  suspects::Tenancy tenancy;
  suspects::NodeReports reports = {};
  suspects::Ranking ranking = {};  // without its findings
  Window span = {};                // of the runs
  size_t unindexed_runs = 0;
  bool is_chosen = false;   // the filters choose any of its GPUs
  std::set<Gpu> gpus = {};  // with kUnknownIndex for runs without indices
};

struct SuspectAnswer {
  std::vector<Suspicion> rows;               // worst first
  std::map<std::string, Examined> clusters;  // each is judged by itself
  std::vector<Card> repairs;                 // a record for each GPU of SuspectQuery::repairs
  RunFilter compared;

  bool has_choice() const {
    return std::any_of(clusters.begin(), clusters.end(),
                       [](const auto& cluster) { return cluster.second.is_chosen; });
  }
};

// Throws Error if the filter names a job that the store does not have, or a repair no one GPU or
// node.
SuspectAnswer search_for_suspects(Reader& store, const SuspectQuery& query);

}  // namespace gpuidx
