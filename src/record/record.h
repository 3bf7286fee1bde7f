#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <set>
#include "base/json.h"
#include "record/run.h"

namespace gpuidx {

enum class Kind {
  kRun,
  kUsage,
  kCard,
  kCapacity,
  kHolder,
  kLatestUsage,
  kMark,
  kCensus,
  kAllocation,
  kStep,
  kHealth,
  kCollector,
  kAction,
};

// The value of "kind" in the JSON, which job records do not carry.
std::string_view kind_name(Kind kind);

// Any but a run. Throws Error.
Kind parse_kind(std::string_view name);

// The kinds that are named, in any letter case. Throws Error for a name that is not among
// `allowed`.
std::set<Kind> parse_kinds(const Strings& names, const std::set<Kind>& allowed);

// Records of the present are overwritten by the next with their id. The others never change.
bool describes_present(Kind kind);

// Any record, in the shape that spools and stores handle without knowing its fields.
struct Record {
  Kind kind = Kind::kRun;
  std::string id;          // run_id or record_id: unique within a store
  Time time = 0;           // picks the month that it is stored under
  std::string json;        // one line
  std::optional<Run> run;  // of a job record
};

Record to_record(Run run);

// Reads a record of any kind. `default_cluster` serves for job records. Throws Error.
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

}  // namespace gpuidx
