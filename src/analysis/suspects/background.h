#pragma once

#include <array>
#include <vector>

#include "analysis/suspects/topology.h"

namespace gpuidx::suspects {

// A fault that the whole cluster had at the time that a run ended, of any length.
class Background {
 public:
  // `chances` has, by trial, the chance that each failure had in quiet times.
  Background(const Topology& topology, const std::vector<float>& chances);

  // The share of runs that were being killed, judged without the node itself.
  float at_end_of(uint32_t trial, uint32_t node) const { return killed_[node % kFolds][trial]; }

 private:
  static constexpr size_t kFolds = 4;

  std::array<std::vector<float>, kFolds> killed_;
};

}  // namespace gpuidx::suspects
