#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/health/card_history.h"
#include "base/text.h"
#include "base/utc.h"

namespace gpuidx::suspects {

// Worst first.
enum class Verdict {
  kSuspect,         // holds with false alarms controlled over the whole cluster
  kAmbiguous,       // as strong, but other cards shared the failed runs and fit as well
  kHardwareErrors,  // no excess of failures that holds, but hardware Xids
  kWeak,            // an excess that chance could give on a cluster of this size
  kOneUser,         // the other users' runs do not bear it out
  kOutage,          // other nodes had the same trouble at the same time
  kTooFewJobs,
  kNoSign,
};

std::string_view verdict_name(Verdict verdict);

inline bool calls_for_action(Verdict verdict) { return verdict <= Verdict::kAmbiguous; }

struct Tally {
  size_t runs = 0;
  size_t failures = 0;
};

struct Sibling {
  uint32_t index = 0;
  Tally tally;  // beside a card: only the runs that did not hold that card too
};

// What the history says of one card or node. Counts are of the time from `since` to `until`.
struct Finding {
  std::string node;
  std::optional<uint32_t> index;       // absent for the whole node
  const health::Life* life = nullptr;  // of a card that has a name
  Verdict verdict = Verdict::kNoSign;
  // Decimal logarithm of the odds against a healthy cluster, with every search paid for.
  double evidence = 0;
  Time since = 0;  // 0 where there is no excess: the counts are then of all its runs
  Time until = 0;  // 0 unless later runs show that it has stopped
  Tally tally = {};
  double expected = 0;       // failures, going by like runs elsewhere
  Strings users = {};        // whose runs failed, most failures first
  std::string pattern = {};  // how they failed, such as "within 90 seconds"; may be empty
  Strings jobs = {};         // the failures that are hardest to explain otherwise
  Tally elsewhere = {};  // the runs of `users` that did not hold it; only where there is an excess
  size_t in_steps = 0;   // failures in jobs that went on
  size_t killed = 0;     // failures that may be the ends of interactive sessions
  size_t alarmed = 0;    // failures just after a hardware error here
  Tally first_to_fail = {};    // the failed runs with a hint, and those whose hint points here
  std::string partition = {};  // of its last failure
  std::vector<Sibling> siblings = {};
  Strings alternatives = {};  // cards or nodes that could explain the same failures
  Strings fellow_nodes = {};  // of an outage

  Gpu gpu() const { return {node, index.value_or(0)}; }
  std::string label() const { return index ? gpu().label() : node; }
};

}  // namespace gpuidx::suspects
