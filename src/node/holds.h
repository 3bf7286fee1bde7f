#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/index_list.h"
#include "base/text.h"

namespace gpuidx::node {

// One run of a job, and its GPUs on this node.
struct Hold {
  std::string key;  // tells the runs of a requeued job apart
  uint32_t jobid = 0;
  std::string username;
  Indices gpus;
  std::map<uint32_t, std::string> uuids;  // by IDX, where Slurm tells them
  int64_t since = 0;                      // in nanoseconds
  size_t file_size = 0;
  bool has_steps = false;
  bool had_lasting_step = false;  // one that ends only with the job
};

// Reads a file of the Prolog's. Throws Error.
Hold parse_hold(std::string_view text);

// Knows who holds what, without asking slurmctld. The hook or spank_gpuidx.so writes a file for
// each job at its Prolog and removes it at its Epilog; the steps on the node make up for an Epilog
// that did not run. Only the plugin adds GPUs that the Prolog missed: a job's processes can forge
// theirs.
class HoldBook {
 public:
  struct Places {
    std::string jobs;
    std::string slurmd_spool;
  };

  HoldBook(std::string node, Places places) : node_(std::move(node)), places_(std::move(places)) {}

  // Throws Error if a directory cannot be listed.
  std::vector<Hold> current(bool allows_sharing);

 private:
  void read_files();
  bool is_over(const Hold& hold, bool allows_sharing) const;

  std::string node_;
  Places places_;
  std::map<std::string, Hold> holds_;  // by key
};

}  // namespace gpuidx::node
