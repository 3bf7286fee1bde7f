#pragma once

#include <vector>

#include "store/directory/row_finder.h"

namespace gpuidx::directory {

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
