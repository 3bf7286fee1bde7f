#include "record/jobstats.h"

namespace gpuidx {

CarriedField to_field(const std::vector<JobstatsGpu>& gpus) {
  json::Builder out;
  out.array();
  for (const JobstatsGpu& gpu : gpus) {
    out.object().text("node", gpu.node).integer("device_minor", gpu.device_minor);
    out.number_if("util_mean", gpu.util_mean).integer_if("mem_max_bytes", gpu.mem_max_bytes);
    out.integer_if("mem_total_bytes", gpu.mem_total_bytes).end();
  }
  return {"jobstats", out.finish()};
}

std::vector<JobstatsGpu> jobstats_of(const Run& run) {
  std::vector<JobstatsGpu> gpus;
  const std::string* field = run.find_carried("jobstats");
  if (field == nullptr) return gpus;
  const json::Document holder = json::parse(R"({"jobstats":)" + *field + "}");
  for (const json::Value& gpu : json::array(holder, "jobstats")) {
    gpus.push_back({json::text(gpu, "node"), json::uint32(gpu, "device_minor").value_or(0),
                    json::number(gpu, "util_mean"), json::integer(gpu, "mem_max_bytes"),
                    json::integer(gpu, "mem_total_bytes")});
  }
  return gpus;
}

}  // namespace gpuidx
