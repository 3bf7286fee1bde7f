#include "query/coverage.h"

#include <fmt/format.h>

#include "base/local_time.h"

namespace gpuidx {
namespace {

void add_gaps(const DeliveryStatus& sender, const Window& window, Strings& gaps) {
  const bool is_stale = now() - sender.seen > kStatusMaxAge;
  const bool is_behind =
      sender.backlog > 0 && (sender.failing || now() - sender.oldest_waiting > kMinute);
  if ((is_stale || is_behind) && window.to > sender.delivered_through) {
    gaps.push_back(
        fmt::format("the store is behind: runs of {} that ended after {} may be missing ({})",
                    sender.cluster, format_local_time(sender.delivered_through),
                    is_stale ? "its sender has not reported since " + format_local_time(sender.seen)
                             : fmt::format("{} wait to be sent", sender.backlog)));
  }
  // A window without a start asks for whatever there is.
  if (window.from != 0 && window.from < sender.recording_since) {
    gaps.push_back(
        fmt::format("GPU indices of {} are recorded since {}; runs that ended earlier show only "
                    "if imported",
                    sender.cluster, format_local_time(sender.recording_since)));
  }
  const int64_t missing =
      sender.set_aside + (sender.last_dropped >= window.from ? sender.dropped : 0);
  if (missing > 0) {
    gaps.push_back(fmt::format("{} records of {} were set aside or lost; see gpuidx status",
                               missing, sender.cluster));
  }
}

}  // namespace

std::vector<DeliveryStatus> read_delivery_statuses(Reader& store, const NameSet& clusters) {
  auto senders = read_all(store, Kind::kMark, clusters, delivery_status_from_json);
  std::sort(senders.begin(), senders.end(), [](auto& a, auto& b) { return a.cluster < b.cluster; });
  return senders;
}

Coverage::Coverage(Reader& store, const NameSet& clusters) {
  for (const auto& each : read_delivery_statuses(store, clusters)) senders_[each.cluster] = each;
}

Coverage::Fate Coverage::fate_of(const std::string& cluster, Time end) const {
  const auto found = senders_.find(cluster);
  if (found == senders_.end()) return kNoSender;
  const DeliveryStatus& sender = found->second;
  if (end < sender.recording_since) return kNotRecorded;
  if (end < sender.delivered_through) return kDelivered;
  return sender.backlog > 0 ? kWaiting : kUnconfirmed;
}

bool Coverage::has_every_run_at(const std::string& cluster, Time time) const {
  const auto found = senders_.find(cluster);
  if (found == senders_.end()) return true;
  const DeliveryStatus& sender = found->second;
  return time >= sender.recording_since && !(sender.failing && sender.backlog > 0);
}

Strings Coverage::gaps_in(const Window& window) const {
  Strings gaps;
  for (const auto& [cluster, sender] : senders_) add_gaps(sender, window, gaps);
  return gaps;
}

}  // namespace gpuidx
