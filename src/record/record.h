#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "record/kind.h"
#include "record/run.h"

namespace gpuidx {

// Any record, in the shape that spools and stores handle without knowing its fields.
struct Record {
  Kind kind = Kind::kRun;
  std::string id;          // run_id or record_id: unique within a store
  Time time = 0;           // picks the month that it is stored under
  std::string json;        // one line
  std::optional<Run> run;  // of a job record
};

Record to_record(Run run);

// Throws Error unless every command can read it as a record of this kind, which is not a run.
void check_record(Kind kind, const json::Value& record);

// Reads and checks a record of any kind, and gives it an id if it has none. `default_cluster`
// serves for those that name none. Throws Error.
Record record_from_json(const json::Value& value, const std::string& default_cluster = "");

// From "node" and "gpu_index", or else "gpu_id". Throws Error.
Gpu gpu_of_record(const json::Value& record);

// Builds a record that is not a job record. It starts with the members that they all have:
// gpuidx_format, kind, record_id, cluster and @start.
class RecordBuilder : public json::Builder {
 public:
  // `key` tells the record from the others of its kind and cluster.
  RecordBuilder(Kind kind, const std::string& cluster, const std::string& key, Time start);

  Record finish_record();

 private:
  Record record_;
};

// An allocation record keeps the GPU indices that a job was seen to hold while it ran, until a
// source that lacks indices tells how the run ended. In memory it is a live Run that has only its
// ids, source, start, nodes and GPUs, and ends when it was seen.
Record to_allocation_record(const Run& seen);

// Throws Error.
Run allocation_from_json(const json::Value& record);

}  // namespace gpuidx
