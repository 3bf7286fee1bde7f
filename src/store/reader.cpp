#include "store/reader.h"

#include "store/backends.h"

namespace gpuidx {
namespace {

constexpr size_t kMaxWarnings = 10;

// Tells each warning once, and `rest` in place of those past the limit.
WarningSink limited(WarningSink warn, const std::string& rest) {
  return [warn = std::move(warn), rest, told = NameSet()](const std::string& message) mutable {
    if (told.size() > kMaxWarnings || !told.insert(message).second || !warn) return;
    warn(told.size() > kMaxWarnings ? rest : message);
  };
}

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

void Reader::usage_sums(const RecordFilter& filter, const Summing& summing,
                        const UsageVisitor& /*visit_sum*/, const RecordVisitor& visit_record) {
  records(Kind::kUsage, filter, [&](const json::Value& record) {
    const Time start = json::time(record, "@start");
    if (summing.starts.touches(start, start)) visit_record(record);
  });
}

std::unique_ptr<Reader> open_reader(const StoreOptions& options, WarningSink warn) {
  if (!options.socket.empty()) {
    return served::open_reader(options.socket, limited(std::move(warn), "more is left out"));
  }
  if (!options.is_directory()) {
    return elastic::open_reader(options, limited(std::move(warn), "more documents are left out"));
  }
  const std::string rest =
      "more of " + options.location + " is damaged; gpuidx setup tells how much";
  return directory::open_reader(options, limited(std::move(warn), rest));
}

bool has_any_run(Reader& store, const RunFilter& filter) {
  return finds_any([&](const RunVisitor& stop) { store.runs(filter, Detail::kBrief, stop); });
}

bool has_any_record(Reader& store, Kind kind, const RecordFilter& filter) {
  return finds_any([&](const RecordVisitor& stop) { store.records(kind, filter, stop); });
}

}  // namespace gpuidx
