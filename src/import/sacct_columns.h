#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/sacct_row.h"

namespace gpuidx {

// The columns and the delimiter of `sacct -P` output, also as a spreadsheet saves it again.
class SacctColumns {
 public:
  // Nothing unless the line is a header with JobID or JobIDRaw.
  static std::optional<SacctColumns> from_header(std::string_view line);

  // `names` are as sacct's -o takes them.
  SacctColumns(const Strings& names, std::string delimiter);

  const Strings& names() const { return names_; }  // in lower case
  const std::string& delimiter() const { return delimiter_; }
  size_t width() const { return names_.size(); }

  // The columns whose text a job's owner chooses.
  Strings free_text_names() const;

  // Fewer cells than width() if a quote is open or the row goes on in the next line.
  Strings split_row(std::string_view line) const;

  // The ways to make exactly width() cells of more: sacct does not escape a delimiter in a job's
  // name, or in other free text.
  std::vector<Strings> readings(Strings cells) const;

  // More of them, for a row in which `shifts` such values have moved a list out of its column.
  std::vector<Strings> shifted_readings(const Strings& cells, int shifts,
                                        size_t from_column = 0) const;

  // Takes width() values.
  SacctCells named(Strings values) const;

 private:
  Strings rejoin_values(const Strings& cells) const;
  std::vector<size_t> columns_with_delimiters() const;

  std::string delimiter_;
  bool may_quote_ = false;
  bool is_padded_ = false;  // spaces round a value are then not its own
  Strings names_;
};

}  // namespace gpuidx
