#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "query/coverage.h"
#include "store/writer.h"

namespace gpuidx {

struct ImportCounts {
  int64_t runs = 0;  // written, which is harmless where the store had them
  int64_t without_indices = 0;
  int64_t other_records = 0;
  int64_t already_stored = 0;
  int64_t after_mark = 0;
  int64_t unfinished = 0;
  int64_t of_the_present = 0;
  int64_t bad = 0;
};

// Writes records in batches, and keeps a copy without indices from doubling a run that has them.
class Importer {
 public:
  Importer(StoreOptions store, WarningSink warn);

  // `origin` is "file:line". These throw Error if the store fails.
  void add(Record record, std::string origin);
  void finish();

  void add_bad(const std::string& message);
  void add_unfinished() { ++counts_.unfinished; }

  const ImportCounts& counts() const { return counts_; }

 private:
  bool extends_census(const Record& record);
  void enqueue(Record record, std::string origin);
  void flush();
  Reader& reader();
  void drop_known_runs();
  void write_batch();

  StoreOptions store_;
  WarningSink warn_;
  std::unique_ptr<Writer> writer_;
  std::unique_ptr<Reader> reader_;
  std::optional<std::map<std::string, Time>> census_seen_;  // by record id
  std::optional<Coverage> coverage_;
  std::vector<Record> batch_;
  Strings origins_;
  size_t batch_bytes_ = 0;
  std::vector<Run> stock_resizes_;  // their starts depend on each other, so they go last
  std::string refusal_;
  std::string gpu_documents_problem_;
  int64_t without_own_jobid_ = 0;
  ImportCounts counts_;
};

}  // namespace gpuidx
