#include "query/fleet.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/warnings.h"
#include "query/health_records.h"
#include "query/stragglers.h"

namespace gpuidx {
namespace {

using health::Standing;

// A census states every node anew each month, but a retired one only once.
std::vector<Capacity> read_latest_capacities(Reader& store, RecordFilter older,
                                             const health::Records& known) {
  RecordFilter recent = older;
  recent.starts_from = now() - 32 * kDay;
  std::vector<Capacity> records = read_all(store, Kind::kCapacity, recent, capacity_from_json);

  if (records.empty()) return read_all(store, Kind::kCapacity, older, capacity_from_json);
  for (const Card& card : known.cards) older.nodes.insert(card.gpu.node);
  for (const CollectorReport& report : known.collectors) older.nodes.insert(report.node);
  for (const Capacity& record : records) older.nodes.erase(record.node);
  if (older.nodes.empty()) return records;
  for (Capacity& record : read_all(store, Kind::kCapacity, older, capacity_from_json))
    records.push_back(std::move(record));
  return records;
}

// Adds to what the collectors know.
class FleetLook {
 public:
  FleetLook(std::vector<Standing> standings, const std::optional<LiveCluster>& live)
      : standings_(std::move(standings)), live_(live) {}

  void add_suspect(const Suspicion& row) {
    Standing& standing = standing_of(row.cluster, row.node, row.index);
    standing.is_suspect = true;
    standing.add_cause(health::Action::kDrain,
                       fmt::format("{}: {} of {} on it failed", verdict_name(row.verdict),
                                   row.tally.failures, counted(row.tally.runs, "run")),
                       row.since);
  }

  void add_service(const std::vector<Action>& drains) {
    if (live_) add_held_cards(*live_);
    for (const Action& drain : drains) {
      if (drain.gpu_index) follow_drain(drain);
    }
    if (!live_) return;
    for (const LiveNode& node : live_->nodes) {
      if (node.is_drained) add_drained_node(live_->cluster, node);
    }
    add_jobs(*live_);
  }

  std::vector<Standing> finish() { return std::move(standings_); }

 private:
  Standing& standing_of(const std::string& cluster, const std::string& node,
                        std::optional<uint32_t> index) {
    const Standing* found = find_standing(standings_, cluster, node, index);
    if (found != nullptr) return standings_[found - standings_.data()];
    return standings_.emplace_back(Standing{{cluster, {node, index.value_or(0)}}, !index});
  }

  void add_held_cards(const LiveCluster& live) {
    for (const DrainJob& job : live.drains) {
      for (const Gpu& gpu : job.gpus) {
        if (live.drain_of(gpu) == &job)
          standing_of(live.cluster, gpu.node, gpu.index).outage = {job.submit, "", false,
                                                                   job.is_waiting()};
      }
    }
  }

  // Null if another card has taken its place. After a reboot it may have another IDX.
  Standing* drained_card(const Action& drain) {
    Standing& slot = standing_of(drain.cluster, drain.node, drain.gpu_index);
    if (drain.gpu_uuid.empty() || slot.card.uuid == drain.gpu_uuid) return &slot;
    for (Standing& each : standings_) {
      if (!each.is_node && each.card.uuid == drain.gpu_uuid) return &each;
    }
    return slot.card.uuid.empty() ? &slot : nullptr;
  }

  void follow_drain(const Action& drain) {
    Standing* card = drained_card(drain);
    if (card == nullptr) return;
    if (card->outage) {
      card->outage->since = drain.time;
      card->outage->reason = drain.reason;
    } else if (live_ && live_->cluster == card->card.cluster && !live_->hides_jobs) {
      card->add_cause(health::Action::kDrain, "it was drained, but the job that held it is gone",
                      drain.time);
    } else {
      card->add_cause(health::Action::kUnknown,
                      "it was drained, but slurmctld does not tell here whether it still is",
                      drain.time);
    }
  }

  void add_drained_node(const std::string& cluster, const LiveNode& node) {
    standing_of(cluster, node.name, std::nullopt);
    for (Standing& each : standings_) {
      if (!each.outage && each.card.gpu.node == node.name && each.card.cluster == cluster)
        each.outage = {node.reason_time, node.reason, true};
    }
  }

  void add_jobs(const LiveCluster& live) {
    std::map<Gpu, Standing*> cards;
    for (Standing& each : standings_) {
      if (!each.is_node && each.card.cluster == live.cluster && (each.is_sick() || each.outage))
        cards[each.card.gpu] = &each;
    }
    if (cards.empty()) return;
    for (const Run& run : live.runs) {
      for (const Gpu& gpu : distinct_gpus(run.holds())) {
        if (!run.is_drain() && cards.count(gpu) != 0) cards[gpu]->jobs.push_back(job_label(run));
      }
    }
  }

  std::vector<Standing> standings_;
  const std::optional<LiveCluster>& live_;
};

}  // namespace

std::optional<LiveCluster> ask_for_service(const SiteConfig& site, Reader& store,
                                           const NameSet& clusters) {
  try {
    return ask_own_controller(site, store, clusters);
  } catch (const Error& error) {
    warn(fmt::format("what is out of service is not known: {}", error.what()));
    return std::nullopt;
  }
}

const Standing* find_standing(const std::vector<Standing>& standings, const std::string& cluster,
                              const std::string& node, std::optional<uint32_t> index) {
  const auto found = std::find_if(standings.begin(), standings.end(), [&](const Standing& each) {
    return (index ? !each.is_node && each.card.gpu.index == *index : each.is_node) &&
           each.card.gpu.node == node && each.card.cluster == cluster;
  });
  return found != standings.end() ? &*found : nullptr;
}

std::vector<Action> read_service_actions(Reader& store, RecordFilter filter) {
  filter.having = "node";
  std::vector<Action> actions = read_all(store, Kind::kAction, filter, action_from_json);
  std::sort(actions.begin(), actions.end(), [](auto& a, auto& b) { return a.time < b.time; });
  return actions;
}

std::vector<Action> open_drains(const std::vector<Action>& actions) {
  std::vector<Action> open;
  for (const Action& action : actions) {
    drop_if(open, [&](const Action& earlier) {
      const bool is_moved = action.action == "resume" && !action.gpu_uuid.empty() &&
                            earlier.gpu_uuid == action.gpu_uuid;
      return is_moved || (earlier.cluster == action.cluster && earlier.place() == action.place());
    });
    if (action.action == "drain") open.push_back(action);
  }
  return open;
}

std::vector<Standing> look_at_fleet(Reader& store, const FleetQuestion& question) {
  const RecordFilter filter{{}, question.clusters, question.nodes};
  health::Records records = question.history != nullptr
                                ? present_part_of(*question.history)
                                : read_present_health(store, filter.clusters, filter.nodes);
  add_slow_cards(store, filter, records);
  records.capacities = read_latest_capacities(store, filter, records);
  FleetLook look(health::assess(records, now()), question.live);
  for (const Suspicion& row : question.suspects) {
    if (row.needs_action()) look.add_suspect(row);
  }
  look.add_service(open_drains(read_service_actions(store, {{}, filter.clusters})));
  std::vector<Standing> standings = look.finish();
  drop_if(standings,
          [&](const Standing& each) { return !allows(filter.nodes, each.card.gpu.node); });
  health::sort_by_urgency(standings);
  return standings;
}

}  // namespace gpuidx
