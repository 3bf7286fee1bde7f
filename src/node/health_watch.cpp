#include "node/health_watch.h"

#include "analysis/health/advice.h"
#include "base/local_time.h"

namespace gpuidx::node {
namespace {

constexpr Time kRecordEvery = 10 * kMinute;
constexpr int kRecordsAtOnce = 10;
// Xids that follow each other more closely are one burst.
constexpr Time kBurstGap = 5;
// NVML's number for an Xid that it does not know.
constexpr uint32_t kUnknownXid = 999;
// A busy driver can miss a round.
constexpr Time kUnknownAfter = 5;
constexpr Time kLostAfter = 30;
// An idle card may narrow its link to save power.
constexpr uint32_t kUnderLoadFrom = 50;
// Any change of the clock can show as a slowdown, and a sound link has an error now and then.
constexpr Time kPersistsWithin = 10 * kMinute;
constexpr Time kPersistsFor = 4 * kMinute;
constexpr Time kLongestCheckGap = 2 * kMinute;

bool is_counter(const std::string& event) {
  return event == "ecc_uncorrected" || event == "pages_retired";
}

// The driver's own word, which it has from release 570.
bool needs_no_recovery(const Checks& checks) {
  const auto is_clear = [&](const char* event) {
    return checks.count(event) != 0 && checks.at(event).level == 0;
  };
  return is_clear("reset_required") && is_clear("reboot_required");
}

}  // namespace

bool HealthWatch::Allowance::take(Time time) {
  // The clock may have been set back.
  spent_until = std::clamp(spent_until, time, time + kRecordsAtOnce * kRecordEvery);
  if (spent_until > time + (kRecordsAtOnce - 1) * kRecordEvery) return false;
  spent_until += kRecordEvery;
  return true;
}

std::optional<bool> HealthWatch::Persistence::stands(bool is_shown, Time time) {
  const Time before = std::exchange(checked, time);
  if (is_shown && before != 0)
    shown.push_back({std::clamp(before, time - kLongestCheckGap, time), time});
  if (is_shown || before == 0) clear_since = time;
  while (!shown.empty() && shown.front().to <= time - kPersistsWithin) shown.pop_front();
  Time seconds = 0;
  for (const Window& span : shown) seconds += span.overlap(time - kPersistsWithin, time);
  if (is_shown && seconds >= kPersistsFor) return true;
  return std::abs(time - clear_since) >= kPersistsFor ? std::optional(false) : std::nullopt;
}

HealthEvent HealthWatch::event_of(const WatchedGpu& gpu, const std::string& event) const {
  return {report_.cluster, {report_.node, gpu.index}, gpu.uuid, report_.seen, event};
}

HealthEvent* HealthWatch::find_open(const HealthEvent& like) {
  for (HealthEvent& event : report_.open) {
    if (event.gpu == like.gpu && health::is_same_trouble(event, like)) return &event;
  }
  return nullptr;
}

template <typename Predicate>
void HealthWatch::forget(Predicate is_over) {
  const auto kept = std::remove_if(report_.open.begin(), report_.open.end(), is_over);
  has_news_ |= kept != report_.open.end();
  report_.open.erase(kept, report_.open.end());
}

std::vector<HealthEvent> HealthWatch::advance(const Round& round) {
  previous_round_ = std::exchange(report_.seen, round.time);
  // No list at all is a slurmd that has not answered, not a node without GPUs.
  if (!round.placements.empty()) follow_cards(round);
  for (uint32_t index = 0; index < report_.gpus.size(); ++index) {
    WatchedGpu& gpu = report_.gpus[index];
    const std::string trouble = gpu.trouble;
    watch(gpu, round);
    has_news_ |= gpu.trouble != trouble;
  }
  forget([&](const HealthEvent& event) {
    return event.gpu.index >= report_.gpus.size() || health::has_lapsed(event, round.time);
  });
  has_news_ |= !outgoing_.empty();
  return std::exchange(outgoing_, {});
}

std::vector<HealthEvent> HealthWatch::finish() {
  for (const WatchedGpu& gpu : report_.gpus) {
    for (auto& [xid, repeats] : memories_[gpu.index].xids) {
      if (repeats.unsent > 0) send_repeats(gpu, xid, repeats);
    }
  }
  report_.has_stopped = true;
  return std::exchange(outgoing_, {});
}

// A card that gets another IDX takes its open events along.
void HealthWatch::follow_cards(const Round& round) {
  const CollectorReport before = report_;
  has_news_ |= before.gpus.size() != round.placements.size();
  report_.gpus.resize(round.placements.size());
  for (uint32_t index = 0; index < report_.gpus.size(); ++index) {
    WatchedGpu& gpu = report_.gpus[index];
    gpu.index = index;
    const std::optional<size_t> card = round.placements[index].card;
    if (!card || !round.cards[*card].identity) continue;
    const std::string& uuid = round.cards[*card].identity->uuid;
    if (uuid == gpu.uuid) continue;
    gpu = {index, uuid};
    memories_.erase(index);
    forget([&](const HealthEvent& event) { return event.gpu.index == index; });
    has_news_ = true;
    const auto old = std::find_if(before.gpus.begin(), before.gpus.end(),
                                  [&](const WatchedGpu& each) { return each.uuid == uuid; });
    if (old == before.gpus.end()) continue;
    gpu.energy_counter = old->energy_counter;
    gpu.nvlinks = old->nvlinks;
    for (const HealthEvent& event : before.open) {
      if (event.gpu.index == old->index) report_.open.emplace_back(event).gpu.index = index;
    }
  }
}

void HealthWatch::watch(WatchedGpu& gpu, const Round& round) {
  if (gpu.index >= round.placements.size())
    return note_unread(gpu, "slurmd has not listed the GPUs", false, false);
  const Placement& placement = round.placements[gpu.index];
  if (!placement.card) {
    const bool is_missing =
        !gpu.uuid.empty() && std::none_of(round.cards.begin(), round.cards.end(), [&](auto& card) {
          return card.identity && card.identity->uuid == gpu.uuid;
        });
    return note_unread(gpu, "unsure which card this is: " + placement.doubt, false, is_missing);
  }
  const Observation& card = round.cards[*placement.card];
  Memory& memory = memories_[gpu.index];
  note_earlier_xids(gpu, card.earlier);
  if (card.reading) {
    note_return(gpu);
    note_reset(gpu, card);
    memory.unread_since = 0;
    memory.was_read = true;
    gpu.trouble.clear();
  } else if (card.is_let_go) {
    memory.was_read = false;  // it may be reset meanwhile
  } else {
    note_unread(gpu, "cannot be read: " + card.trouble, card.is_lost, true);
  }
  const bool is_busy = card.reading && card.reading->util >= kUnderLoadFrom;
  const bool was_busy = std::exchange(memory.was_busy, is_busy);
  for (const auto& [event, check] : card.checks) note_check(gpu, event, check, is_busy && was_busy);
  note_xids(gpu, card);
}

void HealthWatch::note_check(WatchedGpu& gpu, const std::string& event, const Check& check,
                             bool is_busy) {
  Memory& memory = memories_[gpu.index];
  std::optional<bool> stands;
  if (event == "slowdown") {
    stands = memory.slowdown.stands(check.level != 0, report_.seen);
  } else if (event == "nvlink_errors") {
    const bool has_grown =
        check.level > std::exchange(memory.nvlink_errors, check.level).value_or(check.level);
    stands = memory.nvlink_trouble.stands(has_grown, report_.seen);
  } else if (event == "nvlink_down") {
    // One that was never up may have no cable.
    gpu.nvlinks = std::max(gpu.nvlinks, check.level);
    note_state(gpu, event,
               {gpu.nvlinks > check.level ? 1 : 0,
                fmt::format("{} of {} are up", check.level, gpu.nvlinks)});
  } else if (event != "link_degraded" || check.level == 0 || is_busy) {
    note_state(gpu, event, check);
  }
  if (stands) note_state(gpu, event, {*stands ? 1 : 0, check.detail});
}

// A card that comes back without a reboot would else leave no sign.
void HealthWatch::note_return(const WatchedGpu& gpu) {
  if (report_.open.empty()) return;
  const HealthEvent* lost = find_open(event_of(gpu, "lost"));
  const Time since = lost != nullptr ? lost->time : 0;
  note_state(gpu, "lost", 0);
  if (since == 0 || since < report_.booted || find_open(event_of(gpu, "lost")) != nullptr) return;
  const Time unread_since = memories_[gpu.index].unread_since;
  HealthEvent& event = outgoing_.emplace_back(event_of(gpu, "was_lost"));
  if (unread_since != 0) event.detail = format_length(report_.seen - unread_since);
  keep_open(event);
}

void HealthWatch::keep_open(const HealthEvent& event) {
  if (HealthEvent* open = find_open(event)) {
    *open = event;
  } else if (health::meaning_of(event).action != health::Action::kNone) {
    report_.open.push_back(event);
    has_news_ = true;
  }
}

// One record for each Xid, with the time of its last.
void HealthWatch::note_earlier_xids(const WatchedGpu& gpu, const std::vector<LoggedXid>& earlier) {
  std::map<uint32_t, HealthEvent> latest;
  for (const LoggedXid& logged : earlier) {
    const auto [found, is_first] = latest.try_emplace(logged.xid, event_of(gpu, "xid"));
    HealthEvent& event = found->second;
    event.time = logged.time;
    event.xid = logged.xid;
    event.pid = logged.pid;
    if (event.detail != "fatal") event.detail = logged.detail;
    if (!is_first) event.count = event.count.value_or(1) + 1;
  }
  for (const auto& [xid, event] : latest) keep_open(outgoing_.emplace_back(event));
}

// The first of a burst is sent at once, for its time is evidence. The rest are counted.
void HealthWatch::note_xids(const WatchedGpu& gpu, const Observation& card) {
  const std::vector<uint32_t>& xids = card.xids;
  std::map<uint32_t, Repeats>& known = memories_[gpu.index].xids;
  for (const uint32_t xid : xids) ++known[std::min(xid, kUnknownXid)].unsent;
  for (const LoggedXid& logged : card.logged) {
    LoggedXid& kept = known[std::min(logged.xid, kUnknownXid)].logged;
    if (kept.detail != "fatal") kept = logged;
  }
  const Time time = report_.seen;
  for (auto& [xid, repeats] : known) {
    if (repeats.unsent == 0) continue;
    const bool was_quiet = repeats.last < previous_round_ - kBurstGap || repeats.last == 0;
    const auto is_this = [wanted = xid](uint32_t each) {
      return std::min(each, kUnknownXid) == wanted;
    };
    if (std::any_of(xids.begin(), xids.end(), is_this)) {
      repeats.last = time;
      HealthEvent event = event_of(gpu, "xid");
      event.xid = xid;
      event.detail = repeats.logged.detail;
      keep_open(event);
    }
    const bool is_due = was_quiet || std::abs(time - repeats.sent_at) >= kRecordEvery;
    if (is_due && repeats.allowance.take(time)) send_repeats(gpu, xid, repeats);
  }
}

void HealthWatch::send_repeats(const WatchedGpu& gpu, uint32_t xid, Repeats& repeats) {
  HealthEvent& event = outgoing_.emplace_back(event_of(gpu, "xid"));
  event.time = repeats.last;
  event.xid = xid;
  event.pid = repeats.logged.pid;
  event.detail = std::exchange(repeats.logged, {}).detail;
  if (repeats.unsent > 1) event.count = repeats.unsent;
  repeats.unsent = 0;
  repeats.sent_at = report_.seen;
}

void HealthWatch::note_unread(WatchedGpu& gpu, const std::string& trouble, bool is_lost,
                              bool may_be_lost) {
  Memory& memory = memories_[gpu.index];
  if (memory.unread_since == 0) memory.unread_since = report_.seen;
  const Time unread = report_.seen - memory.unread_since;
  if (is_lost || !memory.was_read || unread >= kUnknownAfter) gpu.trouble = trouble;
  if (is_lost || (may_be_lost && unread >= kLostAfter)) note_state(gpu, "lost", 1);
}

// Nothing says when an Xid has been dealt with, so we look for the traces of a reset. The collector
// has to be stopped for one, or to have let go of the card.
void HealthWatch::note_reset(WatchedGpu& gpu, const Observation& card) {
  const std::optional<double> before =
      std::exchange(gpu.energy_counter, card.reading->energy_counter);
  const bool has_counted_anew = before && gpu.energy_counter && *gpu.energy_counter < *before;
  const bool is_cleared = !memories_[gpu.index].was_read && needs_no_recovery(card.checks);
  Time latest = 0;
  for (const HealthEvent& event : report_.open) {
    if (event.gpu.index == gpu.index && event.xid) latest = std::max(latest, event.time);
  }
  if (latest != 0 && (has_counted_anew || is_cleared || latest < report_.booted))
    recover(gpu, "xid");
}

// A state that comes and goes all the time is held to stand, so its start is never late.
void HealthWatch::note_state(const WatchedGpu& gpu, const std::string& event, const Check& check) {
  const int64_t level = check.level;
  if (level == 0 && report_.open.empty()) return;
  HealthEvent state = event_of(gpu, event);
  state.detail = check.detail;
  if (is_counter(event)) state.count = level;
  HealthEvent* open = find_open(state);
  if (open == nullptr) {
    if (level != 0) outgoing_.push_back(report_.open.emplace_back(state));
    return;
  }
  const bool has_changed = level == 0 || open->count != state.count || open->detail != state.detail;
  if (!has_changed || !memories_[gpu.index].changes[event].take(report_.seen)) return;
  if (level == 0) return recover(gpu, event);
  outgoing_.push_back(*open = state);
}

void HealthWatch::recover(const WatchedGpu& gpu, const std::string& ends) {
  outgoing_.emplace_back(event_of(gpu, "recovered")).ends = ends;
  forget([&](const HealthEvent& event) {
    return event.gpu.index == gpu.index && health::is_ended_by(event, ends);
  });
}

}  // namespace gpuidx::node
