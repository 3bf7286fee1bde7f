#include "cli/acting.h"

#include <fmt/core.h>

namespace gpuidx::cli {

void Tally::add(const std::string& thing, const EditCount& count) {
  total.changed += count.changed;
  total.unreadable += count.unreadable;
  if (count.changed == 0) return;
  lines += fmt::format("{:>10} {}{}\n", count.changed, thing, count.changed == 1 ? "" : "s");
}

void Tally::add(Kind kind, const EditCount& count) {
  add(fmt::format("{} record", kind_name(kind)), count);
  add("GPU document", {count.gpu_documents});
}

}  // namespace gpuidx::cli
