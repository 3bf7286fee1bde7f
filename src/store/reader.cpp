#include "store/reader.h"

#include "store/directory/directory.h"
#include "store/elastic/elastic.h"

namespace gpuidx {
namespace {

// A visitor has no other way to end a scan.
template <typename Scan>
bool finds_any(const Scan& scan) {
  struct Found {};
  try {
    scan([](const auto& /*match*/) { throw Found(); });
  } catch (const Found&) {
    return true;
  }
  return false;
}

}  // namespace

std::unique_ptr<Reader> open_reader(const StoreOptions& options, WarningSink warn) {
  return options.is_directory() ? directory::open_reader(options, std::move(warn))
                                : elastic::open_reader(options, std::move(warn));
}

bool has_any_run(Reader& store, const RunFilter& filter) {
  return finds_any([&](const RunVisitor& stop) { store.runs(filter, Detail::kBrief, stop); });
}

bool has_any_record(Reader& store, Kind kind, const RecordFilter& filter) {
  return finds_any([&](const RecordVisitor& stop) { store.records(kind, filter, stop); });
}

}  // namespace gpuidx
