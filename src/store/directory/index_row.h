#pragma once

#include <optional>
#include <string>
#include <vector>

#include "record/record.h"
#include "record/usage.h"

namespace gpuidx::directory {

constexpr size_t kMaxLine = size_t{64} << 20;

// The parts of a block of the index. A question reads only those that it needs.
enum Column {
  kIds,    // a RowId a row
  kLines,  // a RowLine a row
  // These five list terms, each with the row that has it.
  kJobTerms,   // job, array and heterogeneous job ids
  kNodeTerms,  // nodes
  kGpuTerms,   // GPUs; the keys of a health or card record
  kUserTerms,  // user names and ids
  kTagTerms,   // a run's state; the members that another record has
  kDictionary,
  kRuns,    // or usage records
  kDamage,  // the offset of each line that cannot be read, and why
  kColumnCount,
};

// A hash of something to search for, whose low bits are left free for a row's number. It only
// narrows the search, so a collision costs nothing but time.
using Term = uint32_t;
constexpr uint32_t kRowsPerBlock = 1024;

constexpr Term without_row(Term item) { return item & ~(kRowsPerBlock - 1); }

Term term_of(std::string_view text);
Term term_of(uint32_t number);
Term term_of(const std::string& node, uint32_t gpu_index);

// Stands for a record's id: 95 bits of two unrelated hashes, so that no store sees a collision.
struct RowId {
  uint32_t words[3] = {};

  static RowId of(std::string_view id, bool is_first_hand = false);

  bool is_first_hand() const { return (words[2] & 1) != 0; }
  bool same_as(const RowId& other) const {
    return words[0] == other.words[0] && words[1] == other.words[1] &&
           (words[2] | 1) == (other.words[2] | 1);
  }
};

// What the index keeps of one line.
struct IndexRow {
  RowId id;
  Window span;
  std::vector<std::pair<Column, Term>> terms;
  std::optional<Run> run;
  std::optional<Usage> usage = {};
};

// Throws Error unless the line is a record of this kind that every command can read.
IndexRow read_index_row(Kind kind, std::string_view line);

}  // namespace gpuidx::directory
