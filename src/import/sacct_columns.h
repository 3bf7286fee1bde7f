#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace gpuidx {

// The columns and the delimiter of `sacct -P` output, also as a spreadsheet saves it again.
class SacctColumns {
 public:
  // Nothing unless the line is a header with JobID or JobIDRaw.
  static std::optional<SacctColumns> from_header(std::string_view line);

  bool is_aligned() const { return delimiter_.empty(); }
  size_t width() const { return names_.size(); }

  // Names are in lower case.
  std::optional<size_t> column(std::string_view name) const;

  // Fewer cells than width() if a quote is open or the row goes on in the next line.
  Strings split_row(std::string_view line) const;

  // The ways to make exactly width() cells of more: sacct does not escape a delimiter in a job's
  // name, or in other free text.
  std::vector<Strings> readings(Strings cells) const;

 private:
  Strings rejoin_lists(const Strings& cells) const;
  std::vector<size_t> free_text_columns() const;

  std::string delimiter_;
  bool may_quote_ = false;
  Strings names_;
  std::map<std::string, size_t, std::less<>> columns_;
};

}  // namespace gpuidx
