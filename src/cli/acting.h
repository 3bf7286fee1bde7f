#pragma once

#include "base/options.h"
#include "record/action.h"
#include "store/editor.h"

// What the commands share that change something only with --act.

namespace gpuidx::cli {

constexpr Option kActOption{"act", "", nullptr, "do it; without this, only the plan is printed"};
constexpr const char* kOnlyAPlan = "Nothing was changed. Add --act to do it.";

// What prune or forget changes.
struct Tally {
  EditCount total;
  std::string lines;  // "  1234 run records", for each thing that has any

  void add(const std::string& thing, const EditCount& count);
  void add(Kind kind, const EditCount& count);
};

}  // namespace gpuidx::cli
