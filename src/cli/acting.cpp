#include "cli/acting.h"

#include <fmt/core.h>

#include "store/writer.h"

namespace gpuidx::cli {

void store_action(const StoreOptions& store, const Action& action) {
  const auto writer = open_writer(store);
  require_stored(writer->write({to_record(action)}), "the record of this action was");
  writer->make_searchable();
}

void Tally::add(const std::string& thing, const EditCount& count) {
  total.changed += count.changed;
  total.unreadable += count.unreadable;
  if (count.changed == 0) return;
  lines += fmt::format("{:>10} {}{}\n", count.changed, thing, count.changed == 1 ? "" : "s");
}

void Tally::add(Kind kind, const EditCount& count) {
  add(fmt::format("{} record", kind_name(kind)), count);
}

}  // namespace gpuidx::cli
