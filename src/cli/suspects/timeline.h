#pragma once

#include "query/suspect_search.h"

namespace gpuidx::cli {

// The runs of the GPUs that --gpu names.
class SuspectTimeline {
 public:
  SuspectTimeline(Reader& store, const SuspectQuery& query, const SuspectAnswer& answer);

  // For each named GPU that the row is about: a line a day, and its latest failures.
  Strings draw(const Suspicion& row) const;

  void add_to(json::Builder& out, const Suspicion& row) const;

 private:
  suspects::Outcome outcome_of(const Run& run) const;
  std::vector<std::pair<Gpu, const std::vector<Run>*>> runs_of(const Suspicion& row) const;
  void draw_days(const std::vector<Run>& runs, Time repaired, Strings& lines) const;
  void list_failures(const std::vector<Run>& runs, Strings& lines) const;

  const SuspectAnswer& answer_;
  States failure_states_;
  std::map<std::pair<std::string, Gpu>, std::vector<Run>> runs_;  // by start
};

}  // namespace gpuidx::cli
