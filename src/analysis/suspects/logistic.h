#pragma once

#include <array>
#include <cmath>
#include <vector>

namespace gpuidx::suspects {

constexpr size_t kFeatureCount = 24;
using Features = std::array<float, kFeatureCount>;

struct Sample {
  Features features;
  bool failed;
};

inline float logit(float chance) { return std::log(chance / (1 - chance)); }

float predict(const Features& weights, const Features& features);

// Logistic regression. With few samples the weights stay near `prior`.
Features fit_logistic(const std::vector<Sample>& samples, const Features& prior);

}  // namespace gpuidx::suspects
