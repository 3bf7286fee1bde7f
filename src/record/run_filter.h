#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "record/run.h"

namespace gpuidx {

constexpr uint32_t kMaxArrayTask = 4000000;  // Slurm's own ceiling

// One item of sacct's -j. A bare id also selects the tasks or components under it.
struct JobSelector {
  uint32_t id = 0;
  Indices tasks;  // 123_4, 123_[1-2]
  std::optional<uint32_t> het_offset;

  bool matches(const Run& run) const;
};

// Found by id, since a script may give tens of thousands.
class JobSelectors {
 public:
  JobSelectors(std::initializer_list<JobSelector> jobs = {}) : jobs_(jobs) {}

  void push_back(JobSelector job) { jobs_.insert(std::move(job)); }
  bool empty() const { return jobs_.empty(); }
  size_t size() const { return jobs_.size(); }
  auto begin() const { return jobs_.begin(); }
  auto end() const { return jobs_.end(); }

  bool any_matches(const Run& run) const;

 private:
  struct ById {
    bool operator()(const JobSelector& a, const JobSelector& b) const { return a.id < b.id; }
  };
  std::multiset<JobSelector, ById> jobs_;
};

// Reads 123, 123_4, 123_[1-2,5] and 123+1. A step (123.0, 123.batch) selects its job.
JobSelector parse_job_selector(std::string_view text);

using NameSet = std::set<std::string, std::less<>>;

// Which runs a question is about. All members must match; an empty one matches everything.
struct RunFilter {
  Window window = {};
  NameSet clusters = {};
  NameSet users = {};  // names or numeric ids
  NameSet groups = {};
  NameSet accounts = {};
  NameSet partitions = {};
  NameSet qos = {};
  NameSet job_names = {};
  NameSet states = {};
  NameSet nodes = {};  // any node of the run, with or without GPUs
  NameSet gpu_types = {};
  std::set<Gpu> gpus = {};
  JobSelectors jobs = {};
  NameSet run_ids = {};
  NameSet except_run_ids = {};
  bool skips_drains = false;

  // The definition: a store may narrow its search as it likes, but this has the last word.
  bool matches(const Run& run) const;

  bool allows_state(State state) const {
    return states.empty() || states.count(state_name(state)) != 0;
  }

  // Whether it asks something that only a run can answer, beside a time or a place.
  bool picks_runs() const;

  // Whether `nodes`, `gpu_types` and `gpus` select this GPU of a matching run. `index` is absent
  // for a hold without indices, whose node is empty if it is a job-wide total.
  bool selects(const GpuHold& hold, std::optional<uint32_t> index) const;
};

}  // namespace gpuidx
