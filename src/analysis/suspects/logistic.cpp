#include "analysis/suspects/logistic.h"

#include <algorithm>

namespace gpuidx::suspects {
namespace {

constexpr double kPriorPrecision = 10;
constexpr int kMaxNewtonSteps = 12;
constexpr double kNegligibleGain = 1;  // in log likelihood
constexpr double kLongestStep = 1;

using Vector = std::array<double, kFeatureCount>;
using Matrix = std::array<Vector, kFeatureCount>;

// Gaussian elimination; the prior makes the matrix positive definite, so it needs no pivoting.
Vector solve(Matrix matrix, Vector right) {
  for (size_t pivot = 0; pivot < kFeatureCount; ++pivot) {
    for (size_t row = 0; row < kFeatureCount; ++row) {
      if (row == pivot) continue;
      const double factor = matrix[row][pivot] / matrix[pivot][pivot];
      for (size_t i = pivot; i < kFeatureCount; ++i) matrix[row][i] -= factor * matrix[pivot][i];
      right[row] -= factor * right[pivot];
    }
  }
  for (size_t i = 0; i < kFeatureCount; ++i) right[i] /= matrix[i][i];
  return right;
}

void add_derivatives(const Sample& sample, const Features& weights, Vector& slope,
                     Matrix& curvature) {
  const double chance = predict(weights, sample.features);
  Vector x;
  std::copy(sample.features.begin(), sample.features.end(), x.begin());
  for (size_t row = 0; row < kFeatureCount; ++row) {
    if (x[row] == 0) continue;
    slope[row] += (sample.failed - chance) * x[row];
    const double scale = chance * (1 - chance) * x[row];
    for (size_t i = 0; i < kFeatureCount; ++i) curvature[row][i] += scale * x[i];
  }
}

}  // namespace

float predict(const Features& weights, const Features& features) {
  float sum = 0;
  for (size_t i = 0; i < kFeatureCount; ++i) sum += weights[i] * features[i];
  return 1 / (1 + std::exp(-std::clamp(sum, -15.F, 15.F)));
}

Features fit_logistic(const std::vector<Sample>& samples, const Features& prior) {
  Features weights = prior;
  for (int round = 0; round < kMaxNewtonSteps; ++round) {
    Vector slope{};
    Matrix curvature{};
    for (size_t i = 0; i < kFeatureCount; ++i) {
      slope[i] = kPriorPrecision * (prior[i] - weights[i]);
      curvature[i][i] = kPriorPrecision;
    }
    for (const Sample& sample : samples) add_derivatives(sample, weights, slope, curvature);
    const Vector step = solve(curvature, slope);
    double longest = kLongestStep;
    double gain = 0;
    for (size_t i = 0; i < kFeatureCount; ++i) {
      longest = std::max(longest, std::abs(step[i]));
      gain += step[i] * slope[i] / 2;
    }
    for (size_t i = 0; i < kFeatureCount; ++i) weights[i] += step[i] * kLongestStep / longest;
    if (gain < kNegligibleGain) break;
  }
  return weights;
}

}  // namespace gpuidx::suspects
