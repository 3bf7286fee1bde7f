#include "analysis/health/stays.h"

#include <map>

namespace gpuidx::health {
namespace {

struct Sighting {
  Card card;
  const HealthEvent* event = nullptr;
};

// At one time, card records come first and `recovered` before other events.
std::vector<Sighting> sightings_in(const Records& records) {
  std::vector<Sighting> sightings;
  sightings.reserve(records.cards.size() + records.events.size());
  for (const Card& card : records.cards) sightings.push_back({card});
  for (const HealthEvent& event : records.events)
    sightings.push_back(
        {{event.cluster, event.gpu, event.time, "", event.gpu_uuid, "", ""}, &event});
  for (const CollectorReport& report : records.collectors) {
    for (const WatchedGpu& gpu : report.gpus) {
      // It goes on naming a card that it has lost, which may be elsewhere by now.
      const std::string uuid = gpu.trouble.empty() ? gpu.uuid : "";
      sightings.push_back(
          {{report.cluster, {report.node, gpu.index}, report.seen, "", uuid, "", ""}});
    }
  }
  const auto order = [](const Sighting& each) {
    return std::tuple(each.card.since, each.event != nullptr,
                      each.event != nullptr && each.event->event != "recovered");
  };
  std::stable_sort(sightings.begin(), sightings.end(),
                   [&](const Sighting& a, const Sighting& b) { return order(a) < order(b); });
  return sightings;
}

bool is_another(const Card& known, const Card& seen) {
  if (!known.uuid.empty() && !seen.uuid.empty()) return known.uuid != seen.uuid;
  if (!known.serial.empty() && !seen.serial.empty()) return known.serial != seen.serial;
  return seen.source == "manual" && name_of(known).empty();
}

// The parts of a partitioned card are several GPUs of one node, at one PCI address.
bool has_moved(const Card& known, const Card& seen) {
  if (known.cluster != seen.cluster || known.gpu.node != seen.gpu.node) return true;
  return !seen.source.empty() && seen.since > known.since &&
         (seen.pci_address.empty() || seen.pci_address != known.pci_address);
}

}  // namespace

void learn(Card& known, const Card& seen) {
  for (const auto member : {&Card::uuid, &Card::pci_address, &Card::device_file, &Card::serial,
                            &Card::part_number, &Card::vbios, &Card::driver, &Card::model}) {
    if (!(seen.*member).empty()) known.*member = seen.*member;
  }
  if (!seen.checks.empty()) known.checks = seen.checks;
}

std::vector<Stay> find_stays(const Records& records) {
  std::vector<Stay> stays;
  std::map<std::pair<std::string, Gpu>, size_t> latest;
  std::map<std::string, std::vector<size_t>> by_uuid;
  for (const auto& [seen, event] : sightings_in(records)) {
    const auto [slot, is_first] = latest.try_emplace({seen.cluster, seen.gpu}, stays.size());
    if (is_first || stays[slot->second].until != 0 || is_another(stays[slot->second].card, seen)) {
      if (!is_first && stays[slot->second].until == 0) stays[slot->second].until = seen.since;
      slot->second = stays.size();
      stays.push_back({seen});
      stays.back().card.uuid.clear();
    }
    Stay& stay = stays[slot->second];
    if (stay.card.uuid.empty() && !seen.uuid.empty()) {
      for (const size_t other : by_uuid[seen.uuid]) {
        if (stays[other].until == 0 && has_moved(stays[other].card, seen))
          stays[other].until = seen.since;
      }
      by_uuid[seen.uuid].push_back(slot->second);
    }
    learn(stay.card, seen);
    if (event != nullptr) stay.events.push_back(*event);
    if (seen.source == "manual") stay.repairs.push_back(seen.since);
  }
  return stays;
}

}  // namespace gpuidx::health
