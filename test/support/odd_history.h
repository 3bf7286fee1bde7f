#pragma once

#include <random>
#include <vector>

#include "store/reader.h"

namespace gpuidx::test {

// Seeded runs and questions, drawn from so few names that they often meet. The runs lie in the 70
// days from kMarchFirst, and have every shape that a store could get wrong.
class OddHistory {
 public:
  explicit OddHistory(uint32_t seed) : random_(seed) {}

  Run run(uint32_t jobid);

  // The same run as an import would have it, with other facts, so that the wrong copy shows.
  Run imported_copy(Run run);

  Record usage(uint32_t number);

  RunFilter filter(const std::vector<Run>& runs);
  Grouping grouping(const Window& window);
  RecordFilter record_filter();

 private:
  uint32_t below(uint32_t limit) { return random_() % limit; }
  bool one_in(uint32_t cases) { return below(cases) == 0; }
  const std::string& pick(const Strings& names) { return names[below(names.size())]; }
  NameSet sometimes(const Strings& names);
  Time moment();
  Window window();
  void allocate(Run& run);

  std::mt19937 random_;
};

}  // namespace gpuidx::test
