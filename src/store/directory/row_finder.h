#pragma once

#include <vector>

#include "store/directory/data_file.h"
#include "store/reader.h"

namespace gpuidx::directory {

using Rows = std::vector<uint16_t>;

// The part of a filter that the index can answer. It finds every row that matches, and some more.
class RowFinder {
 public:
  explicit RowFinder(const RunFilter& filter);
  explicit RowFinder(const RecordFilter& filter);

  const Window& window() const { return window_; }
  Time starts_from() const { return starts_from_; }
  bool rules_out(std::string_view file_name) const;
  Rows rows_of(DataFile& file, Block& block) const;

 private:
  // A row must have the term of one of the items; no items ask for nothing.
  template <typename Items>
  void require(Column column, const Items& items);

  Window window_;
  Time starts_from_ = 0;
  std::vector<std::pair<Column, std::vector<Term>>> required_;
  std::vector<uint32_t> id_words_;  // the first word of each RowId asked for, sorted
};

// Rows of one block.
struct Found {
  DataFile* file;
  Block* block;
  Rows rows;
  std::string ids = {};  // the block's column, read while its file was open
};

// Takes out of `found`, which is in the order of `month`, each row that is outranked by a copy
// anywhere in the month. The copy need not match the search itself.
void drop_duplicates(std::vector<DataFile>& month, std::vector<Found>& found);

}  // namespace gpuidx::directory
