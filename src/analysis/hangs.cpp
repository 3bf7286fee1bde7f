#include "analysis/hangs.h"

#include <algorithm>

namespace gpuidx {
namespace {

constexpr int kWorkingMemoryUtil = 10;
// A restart of the collector breaks no hang.
constexpr Time kBridgedGap = 2 * kMinute;
// A running job's latest samples are still on its nodes, and one that ends frees its memory.
constexpr Time kRaggedEnd = 5 * kMinute;
constexpr int kRecoveredTimes = 3;

using Spans = std::vector<Window>;

// Calls visit(span, util, vitals) for each step of the GPU's timelines, cut to the window. The util
// is kNoSample where the card did not answer. Other time without samples is passed over.
template <typename Visit>
void for_each_step(const HeldGpu& held, const Window& window, const Visit& visit) {
  for (const UsagePart& part : held.parts) {
    const Window kept{std::max(part.span.from, window.from), std::min(part.span.to, window.to)};
    const Usage& usage = *part.usage;
    const bool is_mute = usage.unmeasured == "unreadable";
    const auto offer = [&](const Window& step, int util, const Vitals& vitals) {
      if (kept.overlap(step.from, step.to) > 0 && (util != kNoSample || is_mute))
        visit(Window{std::max(step.from, kept.from), std::min(step.to, kept.to)}, util, vitals);
    };
    const size_t steps = kept.from < kept.to ? usage.util_timeline.size() : 0;
    for (size_t i = 0; i < steps; ++i) {
      offer(usage.step_span(i), usage.util_timeline[i],
            usage.vitals_timeline.empty() ? Vitals() : usage.vitals_timeline[i]);
    }
    offer({usage.step_span(steps).from, usage.end}, kNoSample, {});
  }
}

// Those in which it touched no memory.
Spans still_spans(const HeldGpu& held) {
  Spans spans;
  bool goes_on = false;
  const Window resumed{held.run->suspended_until, kEndOfTime};
  for_each_step(held, resumed, [&](const Window& step, int util, const Vitals& vitals) {
    const bool is_still = util == kNoSample || vitals.memory_util == 0;
    if (is_still && goes_on && step.from - spans.back().to <= kBridgedGap) {
      spans.back().to = step.to;
    } else if (is_still) {
      spans.push_back(step);
    }
    goes_on = is_still;
  });
  return spans;
}

Spans common_spans(const Spans& first, const Spans& second, Time least) {
  Spans common;
  for (auto a = first.begin(), b = second.begin(); a != first.end() && b != second.end();) {
    if (a->overlap(b->from, b->to) >= least)
      common.push_back({std::max(a->from, b->from), std::min(a->to, b->to)});
    ++(a->to < b->to ? a : b);
  }
  return common;
}

// Some time, and the mean power over it.
struct Draw {
  double seconds = 0;
  double joules = 0;
  double metered = 0;

  void add(const Window& step, int watts) {
    const double length = step.to - step.from;
    seconds += length;
    if (watts == kNoSample) return;
    joules += watts * length;
    metered += length;
  }
  double watts() const { return joules / metered; }
};

// What one GPU did before, during and after a time in which all were still.
struct Conduct {
  Draw work;
  Draw spin;
  Window spin_span = kNoTime;
  double stirring = 0;  // seconds of neither spinning nor rest
  bool works_later = false;
};

Conduct conduct_of(const HeldGpu& held, const Window& still) {
  Conduct conduct;
  for_each_step(held, {0, still.from}, [&](const Window& step, int /*util*/, const Vitals& vitals) {
    if (vitals.memory_util >= kWorkingMemoryUtil) conduct.work.add(step, vitals.watts);
  });
  for_each_step(held, still, [&](const Window& step, int util, const Vitals& vitals) {
    if (is_spinning(util, vitals)) {
      conduct.spin.add(step, vitals.watts);
      conduct.spin_span.widen(step.from, step.to);
    } else if (util > 0) {
      conduct.stirring += step.to - step.from;
    }
  });
  for_each_step(
      held, {still.to, kEndOfTime}, [&](const Window& /*step*/, int util, const Vitals& vitals) {
        conduct.works_later |= util >= kIdleBelow && vitals.memory_util >= kWorkingMemoryUtil;
      });
  return conduct;
}

std::optional<Hang> hang_within(const std::vector<HeldGpu>& gpus, const Window& still, Time after) {
  Hang hang{kNoTime, true};
  std::vector<std::pair<Gpu, Conduct>> workers;
  for (const HeldGpu& held : gpus) {
    const Conduct conduct = conduct_of(held, still);
    // A GPU may change from one to the other, and the run's last step is cut short.
    if (conduct.stirring > static_cast<double>(still.to - still.from) / 4) return std::nullopt;
    hang.is_final &= !conduct.works_later;
    if (conduct.work.seconds * 10 < static_cast<double>(after)) continue;
    hang.span.widen(conduct.spin_span.from, conduct.spin_span.to);
    workers.emplace_back(held.gpu.value_or(Gpu()), conduct);
  }
  const Run& run = *gpus[0].run;
  const bool got_over_it =
      !hang.is_final || (run.state == State::kCompleted && run.failed_step_code.empty());
  if (workers.size() < 2 || hang.length() < (got_over_it ? kRecoveredTimes : 1) * after)
    return std::nullopt;
  std::vector<Gpu> spinning;
  std::vector<Gpu> resting;
  for (const auto& [gpu, conduct] : workers) {
    const bool spins = 2 * conduct.spin.seconds > static_cast<double>(hang.length());
    (spins ? spinning : resting).push_back(gpu);
    if (!spins) continue;
    if (conduct.spin.metered == 0 || conduct.work.metered == 0) return std::nullopt;
    hang.watts += conduct.spin.watts();
    hang.watts_at_work += conduct.work.watts();
  }
  if (spinning.empty() || 2 * hang.watts > hang.watts_at_work) return std::nullopt;
  hang.spinning.insert(spinning.begin(), spinning.end());
  hang.watts /= static_cast<double>(spinning.size());
  hang.watts_at_work /= static_cast<double>(spinning.size());
  hang.lasts = hang.is_final && hang.span.to >= gpus[0].span.to - kRaggedEnd;
  hang.odd_ones_spin = spinning.size() < resting.size();
  hang.odd = std::move(hang.odd_ones_spin ? spinning : resting);
  return hang;
}

}  // namespace

std::vector<Hang> hangs_of(const std::vector<HeldGpu>& gpus, Time after) {
  Spans still(gpus.size() >= 2 ? 1 : 0);
  for (size_t i = 0; i < gpus.size() && !still.empty(); ++i)
    still = common_spans(still, still_spans(gpus[i]), after);
  std::vector<Hang> hangs;
  for (const Window& span : still) {
    if (auto hang = hang_within(gpus, span, after)) hangs.push_back(std::move(*hang));
  }
  return hangs;
}

double hung_seconds(const HeldGpu& held, const std::vector<Hang>& hangs, const Window& window) {
  double seconds = 0;
  for (const Hang& hang : hangs) {
    for_each_step(held, hang.span, [&](const Window& step, int util, const Vitals& vitals) {
      if (is_spinning(util, vitals)) seconds += window.overlap(step.from, step.to);
    });
  }
  return seconds;
}

}  // namespace gpuidx
