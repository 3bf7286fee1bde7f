#include "analysis/health/findings.h"

#include <fmt/core.h>
#include <map>
#include <set>

namespace gpuidx::health {
namespace {

using NodeKey = std::pair<std::string, std::string>;  // cluster and name
using Events = std::vector<HealthEvent>;

void follow(Events& open, const HealthEvent& event) {
  const bool is_recovery = event.event == "recovered";
  drop_if(open, [&](const HealthEvent& old) {
    return is_recovery ? is_ended_by(old, event.ends) : is_same_trouble(old, event);
  });
  if (meaning_of(event).action != Action::kNone) open.push_back(event);
}

const WatchedGpu* find_watched(const CollectorReport* report, uint32_t index) {
  if (report == nullptr) return nullptr;
  const auto found = std::find_if(report->gpus.begin(), report->gpus.end(),
                                  [&](const WatchedGpu& gpu) { return gpu.index == index; });
  return found != report->gpus.end() ? &*found : nullptr;
}

// Since when the card has been on its node without a break. Only damage outlasts one.
Time settled_since(const Stay& stay) {
  Time since = stay.card.since;
  for (auto each = stay.life->stays.rbegin(); each != stay.life->stays.rend(); ++each) {
    const Stay& other = **each;
    if (is_same_node(other.card, stay.card) && (other.until == 0 || other.until >= since))
      since = std::min(since, other.card.since);
  }
  return since;
}

Events problems_of(const Stay& stay, const CollectorReport* report, Time current) {
  Events open;
  for (const HealthEvent& event : stay.life->events) follow(open, event);
  const Time repaired = stay.life->repaired();
  const WatchedGpu* watched = find_watched(report, stay.card.gpu.index);
  // A node without a disk forgets at boot what there was to recover from.
  const Time booted = watched != nullptr && watched->trouble.empty() ? report->booted : 0;
  const Time fresh = std::max(booted, settled_since(stay));
  drop_if(open, [&](const HealthEvent& event) {
    return event.time < repaired || (event.time < fresh && !is_lasting(event));
  });
  // The collector's word may be ahead of its spool. It sees a state again after a repair, but
  // cannot always tell that an Xid was dealt with.
  for (size_t i = 0; watched != nullptr && i < report->open.size(); ++i) {
    const HealthEvent& event = report->open[i];
    const bool is_mended = event.event == "xid" ? event.time < repaired : report->seen < repaired;
    const bool is_its_own =
        event.gpu == stay.card.gpu && (stay.card.uuid.empty() || event.gpu_uuid == stay.card.uuid);
    if (is_its_own && !is_mended) follow(open, event);
  }
  drop_if(open, [&](const HealthEvent& event) { return has_lapsed(event, current); });
  std::stable_sort(open.begin(), open.end(), [](const HealthEvent& a, const HealthEvent& b) {
    return meaning_of(a).action > meaning_of(b).action;
  });
  return open;
}

// Empty if the collector is at work.
std::string silence_of(const CollectorReport* report, Time current) {
  if (report == nullptr) return "no collector has reported";
  if (report->has_stopped) return "its collector has stopped";
  if (current - report->seen > report->max_gap) return "its collector is silent";
  return report->gpus.empty() ? "its collector does not know Slurm's GPUs" : "";
}

Standing judge_card(const Card& card, Events problems, const std::string& silence,
                    const WatchedGpu* watched) {
  Standing finding{card};
  Strings causes;
  for (const HealthEvent& event : problems) {
    const Meaning meaning = meaning_of(event);
    finding.action = std::max(finding.action, meaning.action);
    causes.push_back(meaning.text);
    if (finding.card.uuid.empty()) finding.card.uuid = event.gpu_uuid;
  }
  if (!problems.empty()) finding.time = problems[0].time;
  finding.is_unheard = !silence.empty();
  const std::string doubt = finding.is_unheard   ? silence
                            : watched != nullptr ? watched->trouble
                                                 : "";
  if (!doubt.empty() && finding.action < (finding.is_unheard ? Action::kWatch : Action::kUnknown)) {
    finding.action = Action::kUnknown;
    causes.insert(causes.begin(), doubt);
  }
  finding.cause = join(causes, "; ");
  finding.problems = std::move(problems);
  return finding;
}

// The cards that a node has lost, and not got others for. Later cards then have other indices, so
// this is the node's matter. `stays` are all that it has had.
void add_vanished_cards(const std::vector<const Stay*>& stays, const CollectorReport& report,
                        std::vector<Standing>& findings) {
  std::map<std::string, Window> presences;  // from its arrival until it left, or is last known here
  std::map<std::string, const Stay*> absent;
  Time repaired = 0;
  for (const Stay* stay : stays) {
    if (!stay->repairs.empty()) repaired = std::max(repaired, stay->repairs.back());
    const std::string& uuid = stay->card.uuid;
    if (uuid.empty()) continue;
    presences.try_emplace(uuid, kNoTime)
        .first->second.widen(stay->card.since, std::max(stay->card.since, stay->until));
    if (stay->card.since < report.seen) absent[uuid] = stay;
  }
  for (const WatchedGpu& gpu : report.gpus) absent.erase(gpu.uuid);
  if (absent.empty()) return;
  std::multiset<Time> arrivals;
  for (const auto& [uuid, presence] : presences) arrivals.insert(presence.from);
  for (const auto& [uuid, stay] : absent) {
    const Window& presence = presences[uuid];
    const auto successor = arrivals.lower_bound(std::max(presence.from + 1, presence.to));
    if (successor != arrivals.end()) {
      arrivals.erase(successor);
      continue;
    }
    const auto is_listed = [life = stay->life](const Standing& each) {
      return each.card.uuid == life->card.uuid;
    };
    if (!is_same_node(latest_stay(*stay).card, stay->card) || repaired > presence.to ||
        std::any_of(findings.begin(), findings.end(), is_listed))
      continue;
    const Card& card = stay->card;
    findings.push_back(
        {card, true, Action::kWatch,
         fmt::format("the card that was IDX {} has vanished ({:.60})", card.gpu.index,
                     card.serial.empty() ? card.uuid : "serial " + card.serial),
         stay->until});
  }
}

}  // namespace

bool Standing::needs_node() const {
  const auto needs_reboot = [](const HealthEvent& event) {
    return meaning_of(event).action == Action::kReboot;
  };
  return is_node || std::any_of(problems.begin(), problems.end(), needs_reboot);
}

void Standing::add_cause(Action needed, const std::string& text, Time since) {
  const bool leads = needed > action;
  cause = cause.empty() ? text : leads ? text + "; " + cause : cause + "; " + text;
  if (!leads) return;
  action = needed;
  time = since;
}

Standing unheard_node(const std::string& node) {
  return {{"", {node}}, true, Action::kUnknown, silence_of(nullptr, 0), 0, {}, true};
}

void sort_by_urgency(std::vector<Standing>& standings) {
  std::stable_sort(standings.begin(), standings.end(), [](const Standing& a, const Standing& b) {
    if (a.open_action() != b.open_action()) return a.open_action() > b.open_action();
    return std::tie(a.card.cluster, b.is_node, a.card.gpu) <
           std::tie(b.card.cluster, a.is_node, b.card.gpu);
  });
}

std::vector<Standing> assess(const Records& records, Time current) {
  std::map<NodeKey, const CollectorReport*> nodes;
  for (const CollectorReport& report : records.collectors)
    nodes[{report.cluster, report.node}] = &report;
  const auto latest = latest_capacities(records.capacities);
  for (const auto& [node, capacity] : latest) nodes.try_emplace(node);
  const auto is_retired = [&](const NodeKey& node) {
    return latest.count(node) != 0 && latest.at(node)->gpu_count() == 0;
  };

  std::vector<Standing> findings;
  const CardHistory history(records);
  std::map<NodeKey, std::vector<const Stay*>> stays_by_node;
  for (const Stay& stay : history.stays()) {
    const NodeKey node{stay.card.cluster, stay.card.gpu.node};
    stays_by_node[node].push_back(&stay);
    const CollectorReport* report = nodes[node];
    const std::string silence = silence_of(report, current);
    if (stay.until != 0 || (!silence.empty() && is_retired(node))) continue;
    Events problems = problems_of(stay, report, current);
    const WatchedGpu* watched = find_watched(report, stay.card.gpu.index);
    // A GPU that has left Slurm's list is of interest only if a fault took it away.
    if (!silence.empty() || !problems.empty() || watched != nullptr ||
        stay.card.since >= report->seen)
      findings.push_back(judge_card(stay.card, std::move(problems), silence, watched));
  }
  for (const auto& [node, report] : nodes) {
    const std::string silence = silence_of(report, current);
    if (silence.empty()) add_vanished_cards(stays_by_node[node], *report, findings);
    if (silence.empty() || is_retired(node)) continue;
    const Time heard = report != nullptr ? report->seen : 0;
    findings.push_back(
        {{node.first, {node.second}}, true, Action::kUnknown, silence, heard, {}, true});
  }
  sort_by_urgency(findings);
  return findings;
}

}  // namespace gpuidx::health
