#pragma once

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

// A run of a card that the filter names.
struct CardRun {
  Gpu slot;  // where the card was then
  Run run;
  suspects::Outcome outcome;
};

struct Suspicion : suspects::Finding {
  std::string cluster;
  Card card = {};
  std::vector<XidSighting> xids = {};  // since the repair, without those of applications
  Time repaired = 0;                   // or came new; earlier runs do not count
  Time repaired_later = 0;  // after the window, so the finding is about a card that is gone
  uint32_t node_gpus = 0;   // as far as the records show
  std::map<Gpu, std::vector<CardRun>> timelines = {};  // each by start

  bool needs_action() const { return calls_for_action(verdict) && repaired_later == 0; }
};

struct Examined {
  suspects::Ranking ranking;  // without its findings
  bool is_chosen = false;     // the filters choose any of its GPUs
  std::set<Gpu> gpus;         // with kUnknownIndex for runs without indices
};

struct SuspectAnswer {
  std::vector<Suspicion> rows;               // worst first
  std::map<std::string, Examined> clusters;  // each is judged by itself
  bool has_choice = false;                   // in any of them
  std::vector<Card> repairs;                 // a record for each GPU of SuspectQuery::repairs
  std::shared_ptr<health::CardHistory> cards = std::make_shared<health::CardHistory>();
};

// Throws Error for a job or a repair that names nothing in the store.
SuspectAnswer search_for_suspects(Reader& store, const SuspectQuery& query);

// What `gpuidx suspects` finds without options.
SuspectAnswer usual_suspects(Reader& store, const NameSet& clusters);

}  // namespace gpuidx
