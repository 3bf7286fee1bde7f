#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/index_list.h"
#include "base/text.h"
#include "base/utc.h"
#include "node/card_mapping.h"

namespace gpuidx::node {

// One run of a job, and its GPUs on this node.
struct Hold {
  std::string key;  // tells the runs of a requeued job apart
  uint32_t jobid = 0;
  std::string username;
  Indices gpus;
  std::map<uint32_t, std::string> uuids;  // by IDX, where Slurm tells them
  int64_t since = 0;                      // in nanoseconds; 0 if the Prolog did not see it start
  bool has_steps = false;
};

// Reads a file of the Prolog's. Throws Error.
Hold parse_hold(std::string_view text);

// Knows who holds what, without asking slurmctld. The Prolog writes a file for each job and the
// Epilog removes it; the steps on the node make up for either that did not run.
class HoldBook {
 public:
  struct Places {
    std::string jobs;
    std::string slurmd_spool;
    std::string proc = "/proc";
  };

  HoldBook(std::string node, Places places) : node_(std::move(node)), places_(std::move(places)) {}

  // Throws Error if a directory cannot be listed.
  std::vector<Hold> current(Time time, const Listing& listing);

 private:
  using Steps = std::map<uint32_t, std::set<uint32_t>>;
  struct JobClaims {
    Hold hold;                 // with the GPUs that the Prolog told
    std::set<uint32_t> found;  // in its steps' environment, which is the job's to change
    bool is_all_found = false;
    bool had_lasting_step = false;
  };

  void read_files();
  JobClaims& claims_of(uint32_t jobid);
  void search_steps(const Steps& steps, Time time, bool mixes_types);
  Hold whole_hold(const JobClaims& claims, bool allows_sharing) const;
  bool is_over(const JobClaims& claims, const Steps& steps, bool allows_sharing) const;

  std::string node_;
  Places places_;
  std::map<std::string, JobClaims> claims_by_key_;
  std::map<std::pair<uint32_t, uint32_t>, int> searches_;  // for a job's step, among the processes
  Time searched_at_ = 0;
};

}  // namespace gpuidx::node
