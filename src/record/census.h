#pragma once

// The records that `gpuidx census` writes.

#include <map>
#include <string>

#include "record/gpu.h"
#include "record/record.h"

namespace gpuidx {

// A node's GPUs from some time on, until its next such record.
struct Capacity {
  std::string cluster;
  std::string node;
  Time since = 0;
  bool is_down = false;
  std::map<std::string, uint32_t> gpus;  // by type; none once the node has left
  std::map<uint32_t, std::string> leaked =
      {};  // the types of those that Slurm has leaked, by index

  uint32_t gpu_count() const;
};

// By cluster and node. They point into the records.
std::map<std::pair<std::string, std::string>, const Capacity*> latest_capacities(
    const std::vector<Capacity>& records);

// An unbroken series of censuses. Capacity records are vouched for only within one.
struct CensusSeries {
  std::string cluster;
  Time since = 0;
  Time seen = 0;
  Time max_gap = 0;  // a census that comes later than this after `seen` starts a new series
};

// Who held a GPU at a census.
struct Holder {
  std::string cluster;
  Gpu gpu;
  Time seen = 0;
  std::string status;  // held, in_use, free, down, leaked, unknown or removed
  std::string type;
  std::vector<uint32_t> jobids;
  Strings usernames;
};

Record to_record(const Capacity& capacity);
Record to_record(const CensusSeries& series);
Record to_record(const Holder& holder);

Capacity capacity_from_json(const json::Value& record);
CensusSeries census_series_from_json(const json::Value& record);
Holder holder_from_json(const json::Value& record);

}  // namespace gpuidx
