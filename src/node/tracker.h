#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "node/card_mapping.h"
#include "node/device.h"
#include "node/holds.h"
#include "node/poller.h"
#include "record/usage.h"

namespace gpuidx::node {

constexpr Time kMaxStretch = kHour;

// The sample of one second, which is small because each card keeps an hour of them.
struct Second {
  int8_t util = kNoSample;
  int8_t memory_util = kNoSample;
  int16_t watts = kNoSample;
  int16_t megahertz = kNoSample;
};

// Sums the samples of one stretch of observation into a usage record.
class UsageAccumulator {
 public:
  // `heading` says whose it is, and when it starts.
  explicit UsageAccumulator(const Usage& heading);

  Time start() const { return usage_.start; }
  bool is_empty() const { return usage_.end == usage_.start && usage_.xids.empty(); }

  // The reading stands for the time from `from`, or from the stretch's end if that is later.
  void add(Time from, Time to, const Reading& reading);
  void add_xids(const std::vector<uint32_t>& xids);
  // Time without a reading.
  void extend(Time to, const std::string& reason = "");

  // For the stretch that goes on where this one ends.
  UsageAccumulator successor() const;

  Usage usage() const;

 private:
  // Returns the joules, if they are known.
  std::optional<double> add_energy(Time from, Time to, const Reading& reading);

  Usage heading_;
  Usage usage_;
  std::vector<Second> seconds_;
  std::optional<double> energy_counter_;  // at usage_.end
};

// All that is known at one moment.
struct Round {
  Time time = 0;
  std::vector<Observation> cards;
  std::vector<Placement> placements;
  std::vector<Hold> holds;                      // found after the cards were read
  std::set<std::pair<uint32_t, size_t>> users;  // a job, and a card that it has a process on
};

// Turns rounds into usage records. Does no I/O.
class Tracker {
 public:
  Tracker(std::string cluster, std::string node, Time period)
      : cluster_(std::move(cluster)), node_(std::move(node)), period_(period) {}

  // Returns the stretches that this round has closed.
  std::vector<Usage> advance(const Round& round);

  std::vector<Usage> open_stretches() const;

 private:
  struct Track {
    UsageAccumulator samples;
    std::optional<size_t> card;  // stays, since a job keeps its card even if Slurm renumbers
    std::string obstacle;        // why the card's figures are not this job's
  };
  using TrackKey = std::pair<std::string, uint32_t>;

  Track open(const Hold& hold, uint32_t index, const Round& round,
             std::optional<size_t> card) const;
  void sample(Track& track, const Round& round) const;

  std::string cluster_;
  std::string node_;
  Time period_;
  Time last_round_ = 0;
  std::map<TrackKey, Track> tracks_;
};

}  // namespace gpuidx::node
