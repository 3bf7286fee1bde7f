#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/hangs.h"
#include "analysis/slow_cards.h"
#include "analysis/suspects/outcome.h"

// What happened to one run, and whether it was the hardware.
namespace gpuidx {

// In the order of doubt.
enum class Hardware { kYes, kLikely, kNoSign, kUnknown };
std::string_view hardware_name(Hardware verdict);

struct CardEvent : HealthEvent {
  bool is_timed = true;  // or else only a usage record tells of it
};

// The first task to die, in the last step that failed.
struct FirstDeath {
  Step step;                // its part on that node
  size_t failed_steps = 0;  // of the run
  size_t followers = 0;     // the other nodes on which the step then failed
  Time last_follower = 0;
  Strings waiting = {};       // the run's nodes on which no part of the step has ended
  bool is_order_sure = true;  // as far as the nodes' clocks can be compared

  Time time() const { return step.failure_time() / 1000; }
  std::vector<Gpu> gpus() const { return gpus_on(step.node, step.failure_gpus()); }
};

// A card or a node that `suspects` names.
struct HeldSuspect {
  std::string name;       // where it is now
  std::vector<Gpu> gpus;  // as the run held it
  size_t runs = 0;
  size_t failures = 0;
};

struct Diagnosis {
  suspects::Outcome outcome;
  std::vector<CardEvent> events;  // of its cards while it held them, by time
  std::optional<FirstDeath> death;
  std::vector<Hang> hangs;
  std::vector<SlowCard> slow;
  std::map<Gpu, std::string> slow_reasons;  // the driver's; empty where it gave none
  std::vector<Gpu> full;                    // whose memory was full in a run that failed
  size_t unwatched = 0;                     // GPUs without usage records up to its end
  std::vector<HeldSuspect> suspects;        // for the caller to add, if has_failed()

  bool has_failed() const { return outcome.result == suspects::Result::kFailed; }
  Hardware hardware(const Run& run) const;
};

// `gpus` are all that it held. The steps are those of its job, and the events those of its nodes;
// what lies outside the run is passed over.
Diagnosis diagnose(const Run& run, const std::vector<HeldGpu>& gpus, const std::vector<Step>& steps,
                   const std::vector<HealthEvent>& events, Time hung_after = kHungAfter);

}  // namespace gpuidx
