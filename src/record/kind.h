#pragma once

// The kinds of record. Import, both stores, export, prune, forget and serve follow from the table
// in kind.cpp.

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/json.h"

namespace gpuidx {

struct Record;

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

enum KindTrait : unsigned {
  kOfThePresent = 1U << 0U,  // the next record with its id overwrites it; others never change
  kExported = 1U << 1U,
  kOfJob = 1U << 2U,   // export narrows it by "jobid"
  kOfNode = 1U << 3U,  // export narrows it by "node"
  kNamesPeople = 1U << 4U,
  // `serve` shows it to those who may see the job, or the nodes. Without either, to operators only.
  kShownWithJob = 1U << 5U,
  kShownWithNode = 1U << 6U,
};

struct KindReader {
  // Throws Error unless every command can read the record.
  void (*check)(const json::Value& record);
  // The record as we would have written it, with its id. Throws Error.
  Record (*rewrite)(const json::Value& record, const std::string& default_cluster);
};

struct KindRules {
  Kind kind;
  std::string_view name;  // the value of "kind", which job records do not carry
  KindReader reader;
  unsigned traits;
  std::optional<Kind> pruned_with = {};  // itself, or the kind whose jobs it would go on naming
  // Set for a kind that every node writes for every job. A search server keeps it in monthly
  // indices with this prefix, and a directory in files that readers can pass over by name.
  std::string_view bulk_prefix = {};

  bool has(KindTrait trait) const { return (traits & trait) != 0; }
  bool is_bulky() const { return !bulk_prefix.empty(); }
};

const KindRules& rules_of(Kind kind);

// Those that have all of the traits.
std::set<Kind> kinds_with(unsigned traits);
inline std::set<Kind> all_kinds() { return kinds_with(0); }

inline std::string_view kind_name(Kind kind) { return rules_of(kind).name; }
inline bool describes_present(Kind kind) { return rules_of(kind).has(kOfThePresent); }

// "run, usage, step"
std::string kind_names(const std::set<Kind>& kinds);

// Any but a run. Throws Error.
Kind parse_kind(std::string_view name);

// The kinds that are named, in any letter case, or all of `allowed` if none is. Throws Error for
// a name that is not among them.
std::set<Kind> parse_kinds(const Strings& names, const std::set<Kind>& allowed);

}  // namespace gpuidx
