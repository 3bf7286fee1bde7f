#pragma once

#include <memory>
#include <string>
#include <vector>

#include "import/gpu_tracking.h"
#include "import/store_lookup.h"

namespace gpuidx {

struct ImportCounts {
  int64_t runs = 0;  // new, or better than the stored copy
  int64_t without_indices = 0;
  int64_t other_records = 0;
  int64_t already_stored = 0;
  int64_t after_mark = 0;
  int64_t unfinished = 0;
  int64_t of_the_present = 0;
  int64_t bad = 0;
};

// Writes, in batches, what records add to a store.
class Importer {
 public:
  // `switched_off` is a cluster whose slurm.conf no longer names the plugin, if there is one.
  Importer(StoreOptions store, WarningSink warn, std::string switched_off = "");

  // `origin` is "file:line". These throw Error if the store fails.
  void add(Record record, std::string origin);
  void finish();

  void add_bad(const std::string& message);
  void add_unfinished() { ++counts_.unfinished; }

  const ImportCounts& counts() const { return counts_; }
  StoreLookup& store() { return lookup_; }

 private:
  void add_run(Incoming incoming);
  bool read_admin_comment(Run& run, const std::string& origin);
  void settle_doubts(size_t keep);
  void learn_tracking_from_store();
  void enqueue(Incoming incoming);
  void flush();
  std::string write(std::vector<Incoming>& due);

  StoreOptions store_;
  WarningSink warn_;
  std::unique_ptr<Writer> writer_;
  StoreLookup lookup_;
  std::vector<Incoming> batch_;
  size_t batch_bytes_ = 0;
  GpuTracking tracking_;
  std::vector<Incoming> in_doubt_;  // a later run may show that these had no GPUs
  size_t bytes_in_doubt_ = 0;
  std::vector<Run> stock_resizes_;  // their starts depend on each other, so they go last
  std::set<std::pair<uint32_t, std::string>> words_of_earlier_runs_;  // by job
  std::string gpu_documents_problem_;
  int64_t without_own_jobid_ = 0;
  std::map<std::string, size_t> runs_by_uncounted_gres_;
  ImportCounts counts_;
};

}  // namespace gpuidx
