#pragma once

#include <optional>
#include <string>
#include <vector>

#include "record/gpu.h"
#include "record/record.h"

namespace gpuidx {

// One job on one GPU for one stretch of observation. What was not measured is absent.
struct Usage {
  std::string cluster;
  uint32_t jobid = 0;
  std::string username;
  Gpu gpu;
  std::string gpu_uuid;
  Time start = 0;
  Time end = 0;
  std::optional<double> sampled_seconds;
  std::optional<double> idle_seconds;
  std::optional<double> util_mean;
  std::optional<double> util_max;
  std::optional<int64_t> mem_max_bytes;
  std::optional<double> energy_joules;
  std::vector<uint32_t> xids;
};

Record to_record(const Usage& usage);
Usage usage_from_json(const json::Value& record);

}  // namespace gpuidx
