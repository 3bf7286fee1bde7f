#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "store/directory/block.h"
#include "store/directory/store_root.h"

namespace gpuidx::directory {

struct NewLine {
  std::string_view json;
  IndexRow row;
};

// An editor has taken the file over, and may have missed the latest lines.
struct FileSealed : Error {
  using Error::Error;
};

// One writer's own data file and its index. Neither is held open between batches.
class Appender {
 public:
  // Chooses a new name; the file comes with the first batch.
  Appender(std::string directory, std::string_view suffix);

  // False once the file is large, or someone else has changed or deleted it or its index.
  bool can_continue() const;

  // Whether its file is the last of its month, so that readers take its lines for the latest.
  bool is_last() const;

  // Returns once the lines are durable. After an Error the appender must not be used again, as
  // its file may end in a torn line.
  void append(const StoreRoot& root, const std::vector<NewLine>& lines);

 private:
  std::optional<File> write_lines(const StoreRoot& root, const std::string& text);
  bool is_sealed() const;
  void write_index(const File& index, const std::string& blocks, uint64_t position) const;

  std::string directory_;
  std::string path_;
  timespec written_{};
  Summary summary_;  // of the full blocks
  BlockBuilder last_block_{0};
  uint64_t last_block_position_ = sizeof(IndexHead);
};

}  // namespace gpuidx::directory
