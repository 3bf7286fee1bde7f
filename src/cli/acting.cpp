#include "cli/acting.h"

#include <fmt/core.h>

#include "store/writer.h"

namespace gpuidx::cli {

void store_action(const StoreOptions& store, const Action& action) {
  const auto writer = open_writer(store);
  require_stored(writer->write({to_record(action)}), "the record of this action was");
  writer->make_searchable();
}

void print_kind_counts(const std::vector<std::pair<Kind, uint64_t>>& counts) {
  bool has_any = false;
  for (const auto& [kind, count] : counts) {
    if (count > 0)
      fmt::print("{:>10} {} record{}\n", count, kind_name(kind), count == 1 ? "" : "s");
    has_any |= count > 0;
  }
  if (!has_any) fmt::print("{:>10} records\n", 0);
}

}  // namespace gpuidx::cli
