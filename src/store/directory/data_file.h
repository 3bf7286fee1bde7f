#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "store/directory/block.h"
#include "store/directory/store_root.h"

namespace gpuidx::directory {

struct Block {
  BlockHead head;
  uint64_t position = 0;  // in the index file
  std::string scanned;    // the whole block, where the index could not supply it
};

// One data file as it was when opened, seen as blocks: the index's where it has sound ones, and
// otherwise scanned from the lines. Its users cannot tell which.
class DataFile {
 public:
  // A file that has just been deleted is empty.
  DataFile(Kind kind, std::string path);

  Kind kind() const { return kind_; }
  const std::string& path() const { return path_; }

  // Why records in the window may be missing, and what to do; empty if nothing shows that any are.
  std::string loss_in(const Window& window);
  bool is_compressed() const { return !compressed_path_.empty(); }

  // True only if the index shows that nothing here is in the window, or damaged.
  bool is_outside(const Window& window) const;

  bool exists() const { return status_.st_mode != 0; }
  bool is_as_indexed() const { return is_unchanged_; }
  Summary summary();
  std::vector<Block>& blocks();
  std::string column(Block& block, Column column);
  std::string read(uint64_t offset, size_t size);

  // Whether the index covers all of the file and every byte of it is sound.
  bool has_whole_index();
  void rebuild_index();

  // Whether it has records of another node than its name tells, which takes an edit by hand.
  bool belies_its_label();

  // A month may have thousands of files. They are opened again when needed.
  void close();

 private:
  const File& data();
  std::string read_index(uint64_t position, size_t size);
  std::vector<Block> listed_blocks();
  bool lacks_listed_records(const Summary& listed);
  uint64_t load_indexed_blocks();
  Block scan(uint64_t begin, uint64_t end);

  Kind kind_;
  std::string path_;
  std::string compressed_path_;  // of what stands in its place
  struct stat status_ {};
  uint64_t size_ = 0;
  std::optional<File> data_;
  std::optional<File> index_;
  std::optional<IndexHead> index_head_;
  uint64_t index_size_ = 0;
  bool is_unchanged_ = false;  // since the index was last written
  std::optional<std::vector<Block>> blocks_;
};

// Gives the new text for some whole lines of a file.
using LineEditor = std::function<std::string(std::string_view lines)>;

// Takes a data file from its writer and puts the edited lines in its place, also where there is no
// room for a second copy. The file is left without an index, or removed if no line remains. The
// caller must be the store's only editor. Throws Error.
void rewrite_file(const std::string& path, const LineEditor& edit);

// Those of the files in which such a rewrite parks lines for a moment. If they have changed while a
// month was read, the reader may have missed some.
Strings parked_among(const Strings& paths);

}  // namespace gpuidx::directory
