#pragma once

#include "record/run.h"

namespace gpuidx {

// One job's values under the names of sacct's columns, in lower case. Each of Slurm's formats is
// put into this shape. The names must outlive it.
class SacctCells {
 public:
  void add(std::string_view name, std::string value) {
    cells_.emplace_back(name, std::move(value));
  }

  bool has(std::string_view name) const { return find(name) != nullptr; }
  std::string_view exact(std::string_view name) const;
  std::string_view operator[](std::string_view name) const { return trim(exact(name)); }
  std::string_view id() const { return (*this)[has("jobid") ? "jobid" : "jobidraw"]; }
  const auto& last() const { return cells_.back(); }

  // Throws Error unless it is a number or empty.
  std::optional<uint32_t> count(std::string_view name) const;

 private:
  const std::string* find(std::string_view name) const;

  std::vector<std::pair<std::string_view, std::string>> cells_;
};

// The moments that a cell can mean, ascending: none for "Unknown", and two in the hour that the
// end of summer time repeats. Throws Error for a time without seconds or with an unclear date.
std::vector<Time> sacct_moments(std::string_view cell);

// [D-]HH:MM:SS
std::optional<Time> sacct_duration(std::string_view cell);

struct SacctRow {
  enum Content { kRun, kStep, kUnfinished };
  Content content = kRun;
  Run run;
  bool has_started = true;  // which a run of no length does not show without NodeList
};

// Throws Error, naming what to add, unless the columns suffice to tell one run from another.
void check_sacct_columns(const Strings& names);

// Times are local unless they say otherwise. The run has no run_id yet, and no cluster unless the
// row names one. Throws Error.
SacctRow read_sacct_row(const SacctCells& cells);

// The plugin's id for the same run, once its cluster is set.
std::string sacct_run_id(const SacctRow& row);

// Whether its id is like 812.0 or 812.batch.
bool has_step_id(const SacctCells& cells);

// Whether it lacks all that a job has and a step has not: an owner, a partition and billing.
bool is_bare_as_a_step(const SacctCells& cells);

// Whether columns that we do not otherwise check look right, so that no value has slipped.
bool fits_header(const SacctCells& cells);

// Whether NNodes or AllocTRES has as many nodes as NodeList. Throws Error.
bool fits_node_count(const SacctCells& cells);

}  // namespace gpuidx
