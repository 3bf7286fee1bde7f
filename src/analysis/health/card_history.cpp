#include "analysis/health/card_history.h"

#include <algorithm>
#include <set>
#include <tuple>

namespace gpuidx::health {
namespace {

struct Sighting {
  Card card;
  bool is_record = false;
  const HealthEvent* event = nullptr;
};

// At one time, card records come first and `recovered` before other events.
std::vector<Sighting> sightings_in(const Records& records) {
  std::vector<Sighting> sightings;
  sightings.reserve(records.cards.size() + records.events.size());
  for (const Card& card : records.cards) sightings.push_back({card, true});
  for (const HealthEvent& event : records.events)
    sightings.push_back(
        {{event.cluster, event.gpu, event.time, "", event.gpu_uuid}, false, &event});
  for (const CollectorReport& report : records.collectors) {
    for (const WatchedGpu& gpu : report.gpus) {
      // It goes on naming a card that it has lost, which may be elsewhere by now.
      const std::string uuid = gpu.trouble.empty() ? gpu.uuid : "";
      sightings.push_back({{report.cluster, {report.node, gpu.index}, report.seen, "", uuid}});
    }
  }
  const auto order = [](const Sighting& each) {
    return std::tuple(each.card.since, !each.is_record, each.event != nullptr,
                      each.event != nullptr && each.event->event != "recovered");
  };
  std::stable_sort(sightings.begin(), sightings.end(),
                   [&](const Sighting& a, const Sighting& b) { return order(a) < order(b); });
  return sightings;
}

// Takes over what `seen` tells of the same card, but for its GPU and time.
void learn(Card& known, const Card& seen) {
  for (const auto& [key, member] : kCardDetails) {
    if (!(seen.*member).empty()) known.*member = seen.*member;
  }
  if (!seen.checks.empty()) known.checks = seen.checks;
}

bool is_note_of_repair(const Card& seen) { return seen.source == "manual" && seen.uuid.empty(); }

// Turns sightings, in the order of time, into stays.
class StayFinder {
 public:
  void add(const Sighting& sighting) {
    const Card& seen = sighting.card;
    const size_t number = stay_for(sighting);
    if (!seen.uuid.empty() && by_uuid_[seen.uuid].insert(number).second)
      end_others(number, sighting);
    Stay& stay = stays_[number];
    learn(stay.card, seen);
    if (sighting.is_record && !is_note_of_repair(seen)) stay.records.push_back(seen);
    if (sighting.event != nullptr) stay.events.push_back(*sighting.event);
    if (seen.source == "manual") stay.repairs.push_back(seen.since);
  }

  std::vector<Stay> finish() { return std::move(stays_); }

 private:
  bool is_another(const Card& known, const Card& seen) const {
    if (!known.uuid.empty() && !seen.uuid.empty()) return known.uuid != seen.uuid;
    if (!known.serial.empty() && !seen.serial.empty()) return known.serial != seen.serial;
    return by_uuid_.count(seen.uuid) != 0 || (seen.source == "manual" && name_of(known).empty());
  }

  size_t stay_for(const Sighting& sighting) {
    Card seen = sighting.card;
    const auto [slot, is_first] = latest_.try_emplace({seen.cluster, seen.gpu}, stays_.size());
    if (!is_first) {
      Stay& last = stays_[slot->second];
      const bool is_same = !is_another(last.card, seen);
      if (is_same && (last.until == 0 || (last.was_renumbered && is_note_of_repair(seen))))
        return slot->second;
      if (last.until == 0) last.until = seen.since;
      // A collector records only changes, and sees none where a card returns to an empty slot.
      if (is_same && !sighting.is_record && !seen.uuid.empty()) {
        seen.since = back_since(last, seen.since);
        learn(seen, last.card);
      }
      // The parts of a partitioned card are several GPUs, so it never left.
      if (is_same && !seen.uuid.empty() && seen.since == last.until) {
        last.until = 0;
        return slot->second;
      }
    }
    stays_.push_back({std::move(seen)});
    return slot->second = stays_.size() - 1;
  }

  // When a card that is seen again where it once was left its last other slot.
  Time back_since(const Stay& once, Time seen) const {
    Time since = once.until;
    for (const size_t number : by_uuid_.at(once.card.uuid)) {
      const Stay& other = stays_[number];
      if (other.until == 0 && !is_same_node(other.card, once.card)) return seen;
      since = std::max(since, other.until);
    }
    return since;
  }

  // On one node only a card record shows a move: a report names all parts of a card.
  void end_others(size_t number, const Sighting& sighting) {
    const Card& seen = sighting.card;
    for (const size_t each : by_uuid_[seen.uuid]) {
      Stay& other = stays_[each];
      if (each == number || other.until != 0) continue;
      const bool is_near = is_same_node(other.card, seen);
      if (is_near && (!sighting.is_record || other.card.since == seen.since)) continue;
      other.until = seen.since;
      other.was_renumbered =
          is_near && !seen.pci_address.empty() && seen.pci_address == other.card.pci_address;
    }
  }

  std::vector<Stay> stays_;
  std::map<std::pair<std::string, Gpu>, size_t> latest_;
  std::map<std::string, std::set<size_t>> by_uuid_;
};

// Each part of a partitioned card has a copy of an event.
std::vector<HealthEvent> events_in(const std::vector<const Stay*>& stays) {
  std::vector<HealthEvent> events;
  std::set<std::tuple<Time, std::string, std::optional<uint32_t>, std::string>> seen;
  for (const Stay* stay : stays) {
    for (const HealthEvent& event : stay->events) {
      if (seen.emplace(event.time, event.event, event.xid, event.ends).second)
        events.push_back(event);
    }
  }
  std::stable_sort(events.begin(), events.end(),
                   [](const HealthEvent& a, const HealthEvent& b) { return a.time < b.time; });
  return events;
}

}  // namespace

Time Life::repaired(Time until) const {
  Time latest = 0;
  for (const Stay* stay : stays) {
    for (const Time time : stay->repairs) {
      if (time <= until) latest = std::max(latest, time);
    }
  }
  return latest;
}

const Stay& latest_stay(const Stay& stay, const std::string& cluster) {
  const Stay* latest = &stay;
  for (const Stay* other : stay.life->stays) {
    const bool is_later = latest->until != 0 && (other->until == 0 || other->until > latest->until);
    if (is_later && (cluster.empty() || other->card.cluster == cluster)) latest = other;
  }
  return *latest;
}

CardHistory::CardHistory(const Records& records) {
  StayFinder finder;
  for (const Sighting& sighting : sightings_in(records)) finder.add(sighting);
  stays_ = finder.finish();
  std::stable_sort(stays_.begin(), stays_.end(),
                   [](const Stay& a, const Stay& b) { return a.card.since < b.card.since; });
  gather_lives();
  for (Stay& stay : stays_) {
    Tenants& tenants = tenants_[{stay.card.cluster, stay.card.gpu}];
    const bool was_there = tenants.empty() && stay.life->stays[0]->card.since == stay.card.since &&
                           (stay.until == 0 || !stay.records.empty());
    // Nothing tells a card without a name from those before it, unless a repair does.
    if (was_there && name_of(stay.card).empty() && stay.repairs.empty()) stay.card.since = 0;
    tenants.try_emplace(0, nullptr);
    tenants[was_there ? 0 : stay.card.since] = &stay;
    if (stay.until != 0 && !stay.was_renumbered) tenants[stay.until] = nullptr;
  }
}

void CardHistory::gather_lives() {
  std::map<std::string, Life*> named;
  lives_.reserve(stays_.size());
  for (Stay& stay : stays_) {
    Life*& life = named[name_of(stay.card)];
    if (life == nullptr || name_of(stay.card).empty()) life = &lives_.emplace_back(Life{stay.card});
    stay.life = life;
    life->stays.push_back(&stay);
    learn(life->card, stay.card);
  }
  for (Life& life : lives_) life.events = events_in(life.stays);
}

const Tenants& CardHistory::tenants(const std::string& cluster, const Gpu& gpu) const {
  static const Tenants kUnknown = {{0, nullptr}};
  const auto found = tenants_.find({cluster, gpu});
  return found != tenants_.end() ? found->second : kUnknown;
}

const Stay* CardHistory::stay_at(const std::string& cluster, const Gpu& gpu, Time time) const {
  return std::prev(tenants(cluster, gpu).upper_bound(std::max<Time>(time, 0)))->second;
}

const Card* CardHistory::at(const std::string& cluster, const Gpu& gpu, Time time) const {
  const Stay* stay = stay_at(cluster, gpu, time);
  if (stay == nullptr || time < stay->card.since) return nullptr;
  if (stay->records.empty()) return stay->card.uuid.empty() ? nullptr : &stay->card;
  const auto known = std::find_if(stay->records.rbegin(), stay->records.rend(),
                                  [&](const Card& record) { return record.since <= time; });
  return known != stay->records.rend() ? &*known : nullptr;
}

}  // namespace gpuidx::health
