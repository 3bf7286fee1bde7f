#include "analysis/slow_cards.h"

#include <algorithm>
#include <map>

namespace gpuidx {
namespace {

// The nodes' timelines are out of step, so the cards are compared at moments this far apart.
constexpr Time kComparedEvery = 30;
// A card with little to do lowers its clock by design.
constexpr int kBusyFrom = 50;
constexpr double kSlowBelow = 0.7;

class Pacer {
 public:
  explicit Pacer(const HeldGpu& held) : held_(&held) {}

  // kNoSample unless it is busy. The times must ascend.
  int clock_at(Time time) {
    const std::vector<UsagePart>& parts = held_->parts;
    while (part_ < parts.size() && parts[part_].span.to <= time) ++part_;
    if (part_ == parts.size() || parts[part_].span.from > time) return kNoSample;
    const Usage& usage = *parts[part_].usage;
    const size_t step = (time - usage.start) / std::max<Time>(1, usage.timeline_step);
    const bool is_busy =
        step < usage.vitals_timeline.size() && usage.util_timeline[step] >= kBusyFrom;
    return is_busy ? usage.vitals_timeline[step].megahertz : kNoSample;
  }

  void compare(Time time, int own, int others) {
    if (own >= kSlowBelow * others) return end_spell();
    spell_.span.widen(time - kComparedEvery / 2, time + kComparedEvery / 2);
    spell_.seconds += kComparedEvery;
    spell_.megahertz += own * kComparedEvery;
    spell_.others_megahertz += others * kComparedEvery;
  }

  std::optional<SlowCard> finish() {
    end_spell();
    if (slow_.seconds == 0) return std::nullopt;
    slow_.gpu = held_->parts.back().usage->gpu;
    slow_.uuid = held_->parts.back().usage->gpu_uuid;
    slow_.span.to = std::min(slow_.span.to, held_->span.to);
    slow_.megahertz /= static_cast<double>(slow_.seconds);
    slow_.others_megahertz /= static_cast<double>(slow_.seconds);
    return slow_;
  }

 private:
  void end_spell() {
    if (spell_.seconds == 0) return;
    if (spell_.seconds >= kSlowAfter) {
      slow_.span.widen(spell_.span.from, spell_.span.to);
      slow_.seconds += spell_.seconds;
      slow_.megahertz += spell_.megahertz;
      slow_.others_megahertz += spell_.others_megahertz;
    }
    spell_ = {};
  }

  const HeldGpu* held_;
  size_t part_ = 0;
  SlowCard spell_;  // in both, the clocks are still sums over the seconds
  SlowCard slow_;
};

void compare_clocks(std::vector<Pacer>& cards, const Window& span) {
  std::vector<std::pair<int, Pacer*>> clocks;
  for (Time time = span.from + kComparedEvery / 2; time < span.to; time += kComparedEvery) {
    clocks.clear();
    for (Pacer& card : cards) {
      if (const int clock = card.clock_at(time); clock != kNoSample)
        clocks.emplace_back(clock, &card);
    }
    if (clocks.size() < 2) continue;
    // To a slow card, this is the median of the others.
    const auto median = clocks.begin() + static_cast<ptrdiff_t>(clocks.size() / 2);
    std::nth_element(clocks.begin(), median, clocks.end());
    for (const auto& [clock, card] : clocks) card->compare(time, clock, median->first);
  }
}

}  // namespace

std::vector<SlowCard> slow_cards_of(const std::vector<HeldGpu>& gpus) {
  // Where GPUs have no type, the size of their memory tells most models apart.
  std::map<std::pair<std::string, int64_t>, std::vector<Pacer>> by_model;
  Window observed = kNoTime;
  for (const HeldGpu& held : gpus) {
    if (held.parts.empty()) continue;
    const int64_t gibibytes = held.parts[0].usage->mem_total_bytes.value_or(0) >> 30;
    by_model[{held.hold->type, gibibytes}].emplace_back(held);
    observed.widen(held.parts.front().span.from, held.parts.back().span.to);
  }
  std::vector<SlowCard> slow;
  for (auto& [model, cards] : by_model) {
    compare_clocks(cards, observed);
    for (Pacer& card : cards) {
      if (auto found = card.finish()) slow.push_back(std::move(*found));
    }
  }
  return slow;
}

}  // namespace gpuidx
