#include "node/tracker.h"

namespace gpuidx::node {
namespace {

// A round may come this much later than its period and still speak for all the time before it.
constexpr Time kLateness = 2;

std::string uuid_from_slurm(const Hold& hold, uint32_t index) {
  const auto found = hold.uuids.find(index);
  return found != hold.uuids.end() ? found->second : "";
}

std::optional<size_t> find_card(const Hold& hold, uint32_t index, const Round& round) {
  const std::string uuid = uuid_from_slurm(hold, index);
  if (!starts_with(uuid, "GPU-")) {
    return index < round.placements.size() ? round.placements[index].card : std::nullopt;
  }
  for (size_t card = 0; card < round.cards.size(); ++card) {
    const std::optional<Identity>& identity = round.cards[card].identity;
    if (identity && identity->uuid == uuid) return card;
  }
  return std::nullopt;
}

// An earlier job without a process adds nothing to the figures, and may have missed its Epilog.
bool is_shared(const Hold& hold, uint32_t index, const Round& round) {
  return std::any_of(round.holds.begin(), round.holds.end(), [&](const Hold& other) {
    return other.key != hold.key && contains(other.gpus, index) &&
           (other.has_steps || other.since >= hold.since);
  });
}

bool may_hold(uint32_t jobid, size_t card, const Round& round) {
  for (const Hold& hold : round.holds) {
    if (hold.jobid != jobid) continue;
    for (const uint32_t index : hold.gpus) {
      if (find_card(hold, index, round).value_or(card) == card) return true;
    }
  }
  return false;
}

// Without ConstrainDevices, CUDA's number for a card need not be Slurm's. A job then computes on a
// card that it does not hold: its own would look idle, and its work would count for a neighbour.
bool is_misplaced(const Hold& hold, size_t card, const Round& round) {
  return std::any_of(round.users.begin(), round.users.end(), [&](const auto& user) {
    return (user.first == hold.jobid || user.second == card) &&
           !may_hold(user.first, user.second, round);
  });
}

std::string find_obstacle(const Hold& hold, uint32_t index, const Round& round,
                          std::optional<size_t> card) {
  const bool is_partition =
      starts_with(uuid_from_slurm(hold, index), "MIG-") ||
      (index < round.placements.size() && round.placements[index].is_partition) ||
      (card && round.cards[*card].reading.value_or(Reading()).is_partitioned);
  if (is_partition) return "partitioned";
  if (!card) return "unmapped";
  if (is_misplaced(hold, *card, round)) return "misplaced";
  return is_shared(hold, index, round) ? "shared" : "";
}

void close(const UsageAccumulator& samples, std::vector<Usage>& closed) {
  if (!samples.is_empty()) closed.push_back(samples.usage());
}

}  // namespace

Tracker::Track Tracker::open(const Hold& hold, uint32_t index, const Round& round,
                             std::optional<size_t> card) const {
  Usage heading;
  heading.cluster = cluster_;
  heading.jobid = hold.jobid;
  heading.username = hold.username;
  heading.gpu = {node_, index};
  if (card) heading.gpu_uuid = round.cards[*card].identity.value_or(Identity()).uuid;
  heading.start = round.time;
  return {UsageAccumulator(heading), card, find_obstacle(hold, index, round, card)};
}

void Tracker::sample(Track& track, const Round& round) const {
  const Observation* card = track.card ? &round.cards[*track.card] : nullptr;
  if (card == nullptr || !track.obstacle.empty()) {
    track.samples.extend(round.time, track.obstacle);
  } else if (card->reading) {
    const bool is_late = round.time - last_round_ > period_ + kLateness;
    track.samples.add(is_late ? round.time - period_ : last_round_, round.time, *card->reading);
  } else {
    track.samples.extend(round.time, "unreadable");
  }
}

std::vector<Usage> Tracker::advance(const Round& round) {
  std::vector<Usage> closed;
  // Also for a job that has just ended: the Xid may be what ended it.
  for (auto& [key, track] : tracks_) {
    if (track.card) track.samples.add_xids(round.cards[*track.card].xids);
  }
  // A clock that was set, or a node that slept, ends every stretch where it was.
  const bool has_jumped = round.time < last_round_ || round.time - last_round_ > kMaxStretch / 4;
  std::map<TrackKey, Track> tracks;
  for (const Hold& hold : round.holds) {
    for (const uint32_t index : hold.gpus) {
      const TrackKey key{hold.key, index};
      const auto old = tracks_.find(key);
      std::optional<size_t> card = old != tracks_.end() ? old->second.card : std::nullopt;
      if (!card) card = find_card(hold, index, round);
      Track track = open(hold, index, round, card);
      if (old != tracks_.end() && !has_jumped && old->second.card == card &&
          old->second.obstacle == track.obstacle) {
        track = std::move(tracks_.extract(old).mapped());
      }
      if (round.time - track.samples.start() > kMaxStretch) {
        close(track.samples, closed);
        track.samples = track.samples.successor();
      }
      sample(track, round);
      tracks.emplace(key, std::move(track));
    }
  }
  for (auto& [key, track] : tracks_) {
    if (!has_jumped) track.samples.extend(round.time);
    close(track.samples, closed);
  }
  tracks_ = std::move(tracks);
  last_round_ = round.time;
  return closed;
}

std::vector<Usage> Tracker::open_stretches() const {
  std::vector<Usage> open;
  for (const auto& [key, track] : tracks_) close(track.samples, open);
  return open;
}

}  // namespace gpuidx::node
