#pragma once

#include <unordered_map>

#include "import/format_reader.h"

namespace gpuidx {

// What sacct's tables have in common, delimited or aligned.
class SacctTable : public FormatReader {
 public:
  using FormatReader::FormatReader;

  void finish() override;
  bool misses_cuts() const override { return true; }

 protected:
  void add_row(const SacctCells& cells, SacctRow row, size_t line);

 private:
  bool has_lost_identity(const SacctCells& cells, const Run& run);
  bool is_step_zero(const Run& run) const;

  // A spreadsheet turns step 812.0 into 812, and a job whose user is gone has no owner either. So a
  // bare row is a step if its job is there too, which may show only later.
  std::vector<std::pair<SacctRow, size_t>> bare_rows_;
  std::unordered_map<uint32_t, Time> job_ends_;  // by job id
  size_t last_value_size_ = 1;
};

}  // namespace gpuidx
