#pragma once

#include <set>
#include <vector>

#include "query/run_review.h"

// How well a run used its GPUs, in words and in few lines.
namespace gpuidx::cli {

constexpr size_t kDrawnSteps = 40;

// A sentence. Also for a run that did well, or was not measured.
std::string use_verdict(const RunReview& review);

// That sentence, the advice, and its options in one line.
Strings judge_use(const RunReview& review);

// A row for the GPUs that are alike, and one for those that are `singled_out`.
void print_folded_gpus(const std::vector<HeldGpu>& gpus, const std::set<Gpu>& singled_out);

// A row for the runs of one user and name that fared alike, the most wasteful first.
void print_use_summary(const std::vector<RunReview>& reviews);

}  // namespace gpuidx::cli
