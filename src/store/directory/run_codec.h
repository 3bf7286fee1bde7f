#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "record/run.h"
#include "record/usage.h"
#include "store/directory/bytes.h"

namespace gpuidx::directory {

// Changes with the table of a run's fields, so that rows are never read by another table.
uint32_t row_layout();

// Packs runs without their carried fields, or what sums need of usage records. Each distinct text
// is kept once, in a dictionary.
class RunEncoder {
 public:
  void add(const Run& run, std::string& dictionary, std::string& rows);
  // Null, like one that cannot be summed, gives an empty row.
  void add(const Usage* usage, std::string& dictionary, std::string& rows);

 private:
  void put_word(const std::string& word, std::string& dictionary, std::string& row);

  std::unordered_map<std::string, uint32_t> words_;
};

// Its arguments must outlive it. Throws Error if they are not what a RunEncoder made.
class RunDecoder {
 public:
  RunDecoder(std::string_view dictionary, std::string_view rows);

  // These overwrite the value, reusing its memory. They return false if the line must be read
  // instead, as for usage that cannot be summed.
  bool read(size_t row, Run& run) const;
  bool read(size_t row, Usage& sum) const;

 private:
  std::string_view next_word(Cursor& in) const;
  void read_word(Cursor& in, std::string& word) const;

  std::vector<std::string_view> words_;
  std::vector<std::string_view> rows_;
};

}  // namespace gpuidx::directory
