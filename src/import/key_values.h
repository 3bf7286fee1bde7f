#pragma once

#include <string_view>
#include <vector>

#include "import/sacct_row.h"

namespace gpuidx {

// "JobId=1 Name=two words JobState=FAILED", as scontrol and jobcomp/filetxt write a job. Nothing is
// quoted, so a value that a user chose may hold false keys. The text must outlive the object.
class KeyValues {
 public:
  explicit KeyValues(std::string_view text);

  size_t size() const { return keys_.size(); }
  std::string_view key(size_t at) const { return at < size() ? keys_[at] : ""; }

  // Up to the next key, or to the one at `until`.
  std::string_view value(size_t at) const { return value(at, at + 1); }
  std::string_view value(size_t at, size_t until) const;

  // Where these keys follow each other. Throws Error unless they do so in exactly one place.
  size_t find_once(const std::vector<std::string_view>& keys) const;

  // Adds the value at that place as sacct would give it, if it has a column for it.
  void add_cell(size_t at, SacctCells& cells) const;

 private:
  std::string_view text_;
  std::vector<std::string_view> keys_;
};

// The JobID column, if the cells have the ids of an array task or a heterogeneous job.
void add_job_label(SacctCells& cells);

}  // namespace gpuidx
