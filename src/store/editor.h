#pragma once

#include "store/reader.h"

// Changes to what is stored, for retention and erasure. Nothing else changes a stored record.

namespace gpuidx {

struct Edit {
  Kind kind = Kind::kRun;
  // These only narrow the search; `change` has the last word.
  Time ended_before = kEndOfTime;
  NameSet users = {};
  // Nothing keeps the record, an empty text removes it, and any other takes its place. It also gets
  // superseded copies, stock documents and a run's GPU documents, and may get a record twice.
  std::function<std::optional<std::string>(const json::Value&)> change = nullptr;
};

// Returns how many records it changed, or without `acts` would. Writers may run meanwhile. If it
// is killed, each record is as it was or as it should be. Throws Error.
uint64_t edit_records(const StoreOptions& options, const Edit& edit, bool acts,
                      const WarningSink& warn);

}  // namespace gpuidx
