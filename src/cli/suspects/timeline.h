#pragma once

#include "query/suspect_search.h"

namespace gpuidx::cli {

// The runs of the cards that --gpu names, in whichever slot they were.
class SuspectTimeline {
 public:
  SuspectTimeline(Reader& store, const SuspectQuery& query, const SuspectAnswer& answer);

  // For each named card that the row is about: a line a day, and its latest failures.
  Strings draw(const Suspicion& row) const;

  void add_to(json::Builder& out, const Suspicion& row) const;

  struct Entry {
    Gpu slot;
    Run run;
    suspects::Outcome outcome;
  };

 private:
  std::map<std::string, std::map<suspects::CardId, std::vector<Entry>>> entries_;  // by start
};

}  // namespace gpuidx::cli
