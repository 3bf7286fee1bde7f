#include "analysis/suspects/tenancy.h"

#include <algorithm>

namespace gpuidx::suspects {
namespace {

using health::Stay;

bool has_name(const Stay* stay) { return stay != nullptr && !health::name_of(stay->card).empty(); }

// 0 for the first card that was seen in the slot.
Time arrival_of(const Stay& stay, const health::CardHistory& history) {
  return history.stay_at(stay.card.cluster, stay.card.gpu, 0) == &stay ? 0 : stay.card.since;
}

}  // namespace

Tenant Tenancy::tenant_at(const Gpu& slot, Time time) const {
  const Stay* stay = history->stay_at(cluster, slot, time);
  if (!has_name(stay)) {
    const bool is_gone = has_name(history->stay_at(cluster, slot, window.to));
    return {time, {slot}, is_gone ? kEndOfTime : clean_since({slot})};
  }
  const Stay& last = health::latest_stay(*stay, cluster);
  const CardId card{last.card.gpu, stay->life};
  return {time, card, last.until != 0 && last.until <= window.to ? kEndOfTime : clean_since(card)};
}

std::vector<Tenant> Tenancy::tenants(const Gpu& slot) const {
  std::vector<Tenant> found = {tenant_at(slot, window.from)};
  for (const auto& [from, stay] : history->tenants(cluster, slot)) {
    if (from > window.from && from <= window.to) found.push_back(tenant_at(slot, from));
  }
  return found;
}

Time Tenancy::renewed(const Gpu& slot, Time until) const {
  if (slot.index == kUnknownIndex) {
    Time latest = 0;
    for (const Stay& stay : history->stays()) {
      if (stay.card.gpu.node == slot.node) latest = std::max(latest, renewed(stay.card.gpu, until));
    }
    return latest;
  }
  const auto [from, stay] = *std::prev(history->tenants(cluster, slot).upper_bound(until));
  if (stay == nullptr) return from;
  const std::vector<const Stay*>& stays = stay->life->stays;
  const auto is_here = [&here = stay->card](const Stay* each) {
    return health::is_same_node(each->card, here);
  };
  const Stay& first = **std::find_if(stays.begin(), stays.end(), is_here);
  return std::max(stay->life->repaired(until), arrival_of(first, *history));
}

Time Tenancy::clean_since(const CardId& card) const {
  if (card.life == nullptr) return renewed(card.gpu, window.to);
  return std::max(card.life->repaired(window.to), arrival_of(*card.life->stays[0], *history));
}

Time Tenancy::repaired_later(const CardId& card) const {
  Time latest = renewed(card.gpu, kEndOfTime);
  if (card.life != nullptr) {
    const std::vector<const Stay*>& stays = card.life->stays;
    const auto is_ours = [&](const Stay* each) { return each->card.cluster == cluster; };
    const Stay& ours = **std::find_if(stays.begin(), stays.end(), is_ours);
    latest = std::max(card.life->repaired(), health::latest_stay(ours, cluster).until);
  }
  return latest > window.to ? latest : 0;
}

}  // namespace gpuidx::suspects
