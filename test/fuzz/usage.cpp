#include "analysis/idleness.h"

namespace gpuidx::test {

void fuzz_usage(std::string_view input) {
  const Usage usage = usage_from_json(json::parse(input));
  to_record(usage);
  UsageIndex index;
  index.add(usage);
  for (const auto& [job, run] : index.stand_ins()) {
    const std::vector<HeldGpu> gpus = index.gpus_of(run);
    idleness_of(gpus);
    timeline_of(gpus.at(0), 40);
  }
}

}  // namespace gpuidx::test
