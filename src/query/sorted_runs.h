#pragma once

#include <deque>

#include "query/runs.h"
#include "store/directory/run_codec.h"

namespace gpuidx {

// Runs by cluster, job and start. Brief ones are kept packed, in a tenth of their size.
class SortedRuns {
 public:
  SortedRuns(RunQuery& query, Detail detail);

  void for_each(const RunVisitor& visit) const;

 private:
  struct Pack {
    std::string dictionary;
    std::string rows;
  };
  struct Entry {
    uint32_t cluster;
    uint32_t job;
    uint32_t task;  // plus one
    uint32_t position;
  };

  const Run& run_at(uint32_t position, Run& buffer) const;

  std::vector<Entry> order_;
  std::vector<Run> whole_;
  std::deque<Pack> packs_;
  std::vector<directory::RunDecoder> decoders_;
};

}  // namespace gpuidx
