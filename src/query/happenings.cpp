#include "query/happenings.h"

#include "analysis/health/advice.h"
#include "analysis/suspects/outcome.h"
#include "query/fleet.h"

namespace gpuidx {
namespace {

using ByCard = std::map<std::pair<std::string, Gpu>, std::vector<size_t>>;

// False if it ends nothing that is listed.
bool note_recovery(const HealthEvent& recovery, const std::vector<size_t>& of_card,
                   std::vector<Happening>& all) {
  bool has_ended_any = false;
  for (const size_t position : of_card) {
    Happening& each = all[position];
    if (each.ended != 0 || !health::is_ended_by(each.event, recovery.ends)) continue;
    each.ended = recovery.time;
    has_ended_any = true;
  }
  return has_ended_any;
}

bool has_hit(const Happening& happening, const Run& run) {
  const HealthEvent& event = happening.event;
  const bool lasts = !event.xid && event.event != "was_lost" && event.event != "recovered";
  const Time until = !lasts ? event.time : happening.ended != 0 ? happening.ended : kEndOfTime;
  return run.start <= until && event.time <= suspects::noticed_until(event, run.end);
}

void add_runs_hit(RunQuery& query, const ByCard& by_card, std::vector<Happening>& all) {
  RunFilter filter = query.filter();
  filter.skips_drains = true;
  filter.window.from -= std::min(filter.window.from, kMinute);
  for (const auto& [card, positions] : by_card) filter.gpus.insert(card.second);
  const auto note = [&](const Run& run) {
    for (const Gpu& gpu : distinct_gpus(run.holds())) {
      const auto found = by_card.find({run.cluster, gpu});
      if (found == by_card.end()) continue;
      for (const size_t position : found->second) {
        if (has_hit(all[position], run)) all[position].runs.push_back(run);
      }
    }
  };
  const RunQuery on_cards = query.with_filter(filter);
  query.store().runs(on_cards.stored_filter(), Detail::kBrief, note);
  for (const Run& run : on_cards.running()) note(run);
}

}  // namespace

std::vector<Happening> find_happenings(RunQuery& query, bool wants_all) {
  const Window window = query.filter().window;
  RecordFilter filter{{}, query.filter().clusters, query.filter().nodes};
  filter.starts_from = window.from;
  query.warn_if_pruned(Kind::kHealth);
  std::vector<HealthEvent> events =
      read_all(query.store(), Kind::kHealth, filter, health_event_from_json);
  std::stable_sort(events.begin(), events.end(), [](auto& a, auto& b) { return a.time < b.time; });

  std::vector<Happening> all;
  ByCard by_card;
  for (const HealthEvent& event : events) {
    const std::pair card(event.cluster, event.gpu);
    if (event.event == "recovered" && by_card.count(card) != 0 &&
        note_recovery(event, by_card[card], all))
      continue;
    const health::Meaning meaning = health::meaning_of(event);
    const bool is_a_programs = event.xid && meaning.action == health::Action::kNone;
    if (event.time > window.to || (is_a_programs && !wants_all)) continue;
    by_card[card].push_back(all.size());
    all.push_back({event});
  }
  if (!by_card.empty()) add_runs_hit(query, by_card, all);
  filter.window = window;
  for (const Action& action : read_service_actions(query.store(), filter))
    all.push_back(
        {{action.cluster, action.gpu(), action.gpu_uuid, action.time, action.action}, action});
  for (Happening& each : all)
    std::sort(each.runs.begin(), each.runs.end(),
              [](auto& a, auto& b) { return a.start < b.start; });
  std::stable_sort(all.begin(), all.end(),
                   [](auto& a, auto& b) { return a.event.time < b.event.time; });
  return all;
}

}  // namespace gpuidx
