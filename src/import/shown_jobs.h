#pragma once

#include <map>

#include "base/json.h"
#include "import/format_reader.h"

namespace gpuidx {

// A job as slurmctld shows it, through scontrol or squeue.
struct ShownJob {
  SacctCells cells;
  bool was_resized = false;
  std::optional<std::string> total_gres;
  std::vector<std::pair<std::string, std::string>> gres_by_nodes;  // what each of these nodes has
};

// slurmctld shows a job's indices only while it runs, and its end only afterwards. So the two come
// out as an allocation record and a run, each once however many dumps repeat the job.
class ShownJobs {
 public:
  explicit ShownJobs(HistoryOutput& out) : out_(out) {}

  // Within HistoryOutput::read.
  void add(const ShownJob& job);
  void finish();

 private:
  struct LastShown {
    std::string start;
    bool has_indices = false;
    bool has_ended = false;
  };

  HistoryOutput& out_;
  std::map<std::pair<std::string, uint32_t>, LastShown> jobs_;  // by cluster and id
};

SacctRow read_sacct_job(const json::Value& job);

// Of squeue, and of scontrol show job.
ShownJob read_squeue_job(const json::Value& job);

}  // namespace gpuidx
