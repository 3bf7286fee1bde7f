#pragma once

#include <vector>
#include "record/action.h"
#include "store/reader.h"

// Changes to what is stored, for retention and erasure. Nothing else changes a stored record.

namespace gpuidx {

struct Edit {
  Kind kind = Kind::kRun;
  // Nothing keeps the record, an empty text removes it, and any other takes its place. It also gets
  // superseded copies, stock documents and, before the runs, their GPU documents, and may get a
  // record twice.
  std::function<std::optional<std::string>(const json::Value&)> change = nullptr;
  // These only narrow the search; `change` has the last word.
  Time ended_before = kEndOfTime;
  NameSet users = {};
};

struct EditCount {
  uint64_t changed = 0;
  uint64_t gpu_documents = 0;
  uint64_t unreadable = 0;  // left as they are, though the edit may have been meant for them
};

// Writers may run meanwhile. If it is killed, each record is as it was or as it should be. It
// works on a store that is too full for writers. All of it throws Error.
class Editor {
 public:
  virtual ~Editor() = default;

  // Stores the record of the action, so that it is there also if what follows is killed.
  virtual void begin(const Record& action) = 0;

  // Without `acts`, it only counts, and warns of what cannot be read.
  virtual EditCount run(const Edit& edit, bool acts) = 0;
};

inline bool is_gpu_document(const json::Value& record) {
  return json::find(record, "kind") == nullptr && json::find(record, "job_index") != nullptr &&
         json::find(record, "gpu_id") != nullptr;
}

std::unique_ptr<Editor> open_editor(const StoreOptions& options, WarningSink warn);

// The people whom `gpuidx forget` has taken out of a store, for those who add history to it.
class ForgottenPeople {
 public:
  // Throws Error.
  explicit ForgottenPeople(Reader& store)
      : erasures_(read_all(store, Kind::kAction, records_with("digests"), action_from_json)) {}

  // The record as forget would have left it, had it been in the store then.
  Record erased(Record record) const;

 private:
  std::vector<Action> erasures_;
};

}  // namespace gpuidx
