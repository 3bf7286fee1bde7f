#pragma once

#include <functional>

#include "record/run.h"

namespace gpuidx::test {

constexpr Time kBusyYear = 365 * kDay;
constexpr Time kBusyEnd = 1767225600;  // 2026-01-01T00:00:00 UTC
constexpr uint64_t kBusyRunsPerYear = 1000000;

// The history of a cluster with 256 nodes of 8 GPUs in three types and 200 users, in the order in
// which its runs ended. It has arrays, runs on up to 16 nodes, shards, and runs without GPUs. The
// last run starts before kBusyEnd, and the first a year earlier for each million, or one year for
// fewer. The same count gives the same runs.
void simulate_busy_cluster(uint64_t runs, const std::function<void(const Run&)>& visit);

// Adds what the plugin carries along, which makes a record its real size.
void add_stock_fields(Run& run);

}  // namespace gpuidx::test
