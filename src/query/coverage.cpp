#include "query/coverage.h"

#include <fmt/format.h>

#include "base/local_time.h"

namespace gpuidx {
namespace {

// A run that ends this long after a window may still have been under way in it.
constexpr Time kLongRun = 7 * kDay;
constexpr size_t kNamedPauses = 3;

void add_pauses(const DeliveryStatus& sender, const Window& window, Strings& gaps) {
  Strings periods;
  for (const Window& pause : sender.not_recording) {
    if (!pause.touches(window.from, window.to + kLongRun)) continue;
    periods.push_back(
        fmt::format("from {} to {}", format_local_time(pause.from), format_local_time(pause.to)));
  }
  if (periods.empty()) return;
  if (periods.size() > kNamedPauses) {
    periods[kNamedPauses - 1] = fmt::format("{} more times", periods.size() - kNamedPauses + 1);
    periods.resize(kNamedPauses);
  }
  gaps.push_back(
      fmt::format("the plugin of {} was not loaded {}, or wrote to another store; runs that ended "
                  "then show only if imported",
                  sender.cluster, join(periods, " and ")));
}

bool reaches_undelivered(const DeliveryStatus& sender, const Window& window) {
  return window.to + kLongRun > sender.delivered_through;
}

int64_t set_aside_or_lost(const DeliveryStatus& sender, const Window& window) {
  return sender.set_aside + (sender.last_dropped >= window.from ? sender.dropped : 0);
}

void add_gaps(const DeliveryStatus& sender, const Window& window, bool has_counts, Strings& gaps) {
  const auto number = [&](int64_t count) { return has_counts ? std::to_string(count) : "some"; };
  const bool is_stale = now() - sender.seen > kStatusMaxAge;
  if ((is_stale || sender.is_behind(now())) && reaches_undelivered(sender, window)) {
    gaps.push_back(
        fmt::format("the store is behind: runs of {} that ended after {} may be missing ({})",
                    sender.cluster, format_local_time(sender.delivered_through),
                    is_stale ? "its sender has not reported since " + format_local_time(sender.seen)
                             : fmt::format("{} wait to be sent", number(sender.backlog))));
  }
  // A window without a start asks for whatever there is.
  if (window.from != 0 && window.from < sender.recording_since) {
    gaps.push_back(
        fmt::format("GPU indices of {} are recorded since {}; runs that ended earlier show only "
                    "if imported",
                    sender.cluster, format_local_time(sender.recording_since)));
  }
  add_pauses(sender, window, gaps);
  if (const int64_t missing = set_aside_or_lost(sender, window); missing > 0) {
    gaps.push_back(fmt::format("{} records of {} were set aside or lost; see gpuidx status",
                               number(missing), sender.cluster));
  }
}

}  // namespace

std::vector<DeliveryStatus> read_delivery_statuses(Reader& store, const NameSet& clusters) {
  auto senders = read_all(store, Kind::kMark, {{}, clusters}, delivery_status_from_json);
  std::sort(senders.begin(), senders.end(), [](auto& a, auto& b) { return a.cluster < b.cluster; });
  return senders;
}

Coverage::Coverage(Reader& store, const NameSet& clusters)
    : shows_everyone_(store.shows_everyone()) {
  for (const auto& each : read_delivery_statuses(store, clusters)) senders_[each.cluster] = each;
  prunings_ = read_all(store, Kind::kAction, records_with("@before"), action_from_json);
}

Time Coverage::pruned_before(Kind kind) const {
  Time latest = 0;
  for (const Action& pruning : prunings_) {
    if (contains(pruning.kinds, kind_name(kind))) latest = std::max(latest, pruning.before);
  }
  return latest;
}

std::string Coverage::pruned_from(Kind kind, const Window& window) const {
  // A window without a start asks for whatever there is.
  if (window.from == 0 || window.from >= pruned_before(kind)) return "";
  return fmt::format("the time before {} is not covered: its {} records were pruned",
                     format_local_time(pruned_before(kind)), kind_name(kind));
}

const DeliveryStatus* Coverage::sender_of(const std::string& cluster) const {
  const auto found = senders_.find(cluster);
  return found != senders_.end() ? &found->second : nullptr;
}

Coverage::Fate Coverage::fate_of(const std::string& cluster, Time end) const {
  if (end < pruned_before(Kind::kRun)) return kNotRecorded;
  const DeliveryStatus* sender = sender_of(cluster);
  if (sender == nullptr) return kNoSender;
  if (end < sender->recording_since) return kNotRecorded;
  for (const Window& pause : sender->not_recording) {
    if (pause.touches(end, end)) return kSwitchedOff;
  }
  if (end < sender->delivered_through) return kDelivered;
  return sender->backlog > 0 ? kWaiting : kUnconfirmed;
}

std::optional<Time> Coverage::delivered_through(const std::string& cluster) const {
  const DeliveryStatus* sender = sender_of(cluster);
  return sender != nullptr ? std::optional(sender->delivered_through) : std::nullopt;
}

Time Coverage::first_hole(const std::string& cluster, Time time) const {
  if (time < pruned_before(Kind::kRun) || !shows_everyone_) return time;
  const DeliveryStatus* sender = sender_of(cluster);
  if (sender == nullptr) return kEndOfTime;
  if (set_aside_or_lost(*sender, {time, kEndOfTime}) > 0 || time < sender->recording_since)
    return time;
  for (const Window& pause : sender->not_recording) {
    if (pause.to >= time) return std::max(pause.from, time);
  }
  return kEndOfTime;
}

bool Coverage::lacks_runs(const Window& window) const {
  return std::any_of(senders_.begin(), senders_.end(), [&](const auto& entry) {
    const DeliveryStatus& sender = entry.second;
    return (sender.is_behind(now()) && reaches_undelivered(sender, window)) ||
           set_aside_or_lost(sender, window) > 0;
  });
}

Strings Coverage::gaps_in(const Window& window) const {
  Strings gaps;
  if (std::string gap = pruned_from(Kind::kRun, window); !gap.empty())
    gaps.push_back(std::move(gap));
  for (const auto& [cluster, sender] : senders_) add_gaps(sender, window, shows_everyone_, gaps);
  return gaps;
}

}  // namespace gpuidx
