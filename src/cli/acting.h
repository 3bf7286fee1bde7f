#pragma once

#include <fmt/core.h>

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

  void add(std::string_view kind, const EditCount& count) {
    total.changed += count.changed + count.gpu_documents;
    total.unreadable += count.unreadable;
    add_line(std::string(kind) + " record", count.changed);
    add_line("GPU document", count.gpu_documents);
  }

  void add_line(const std::string& thing, uint64_t count) {
    if (count > 0) lines += fmt::format("{:>10} {}{}\n", count, thing, count == 1 ? "" : "s");
  }
};

}  // namespace gpuidx::cli
