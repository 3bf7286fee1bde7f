#include "record/run_json.h"

#include "base/json.h"

namespace gpuidx {

std::vector<JobstatsGpu> jobstats_of(const Run& run) {
  std::vector<JobstatsGpu> gpus;
  const std::string* field = run.find_carried("jobstats");
  if (field == nullptr) return gpus;
  const json::Document holder = json::parse(R"({"jobstats":)" + *field + "}");
  for (const json::Value& gpu : json::array(holder, "jobstats")) {
    gpus.push_back({json::text(gpu, "node"), json::uint32(gpu, "device_minor").value_or(0),
                    json::number(gpu, "util_mean"), json::integer(gpu, "mem_max_bytes")});
  }
  return gpus;
}

}  // namespace gpuidx
