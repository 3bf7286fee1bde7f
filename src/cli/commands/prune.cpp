#include "base/error.h"
#include "base/local_time.h"
#include "cli/acting.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "store/editor.h"

namespace gpuidx::cli {
namespace {

// Cards and capacity are written only on change, so an old record may still apply.
const std::set<Kind> kPrunedKinds = {Kind::kRun,  Kind::kUsage,  Kind::kAllocation,
                                     Kind::kStep, Kind::kHealth, Kind::kAction};

bool is_expired(const json::Value& record, Kind kind, Time before) {
  if (kind == Kind::kAction && json::find(record, "jobid") == nullptr) return false;
  const Time end = json::time(record, json::find(record, "@end") != nullptr ? "@end" : "@start");
  return end != 0 && end < before;
}

int run_prune(const Arguments& arguments) {
  if (!arguments.has("before")) fail("prune needs --before, as in --before now-730days");
  const Time before = parse_local_time(arguments.value("before").value_or(""));
  if (before > now()) fail("--before {} lies in the future", format_local_time(before));
  const std::set<Kind> kinds =
      arguments.has("kind") ? parse_kinds(arguments.list("kind"), kPrunedKinds) : kPrunedKinds;
  const StoreOptions store = read_site(arguments).store;
  const bool acts = arguments.has("act");
  has_any_run(*open_reader(store, warn), {});  // so that a mistyped store is not created

  // First, so that answers own up to the gap also if this is killed.
  Action action{"all", now(), "prune", before};
  for (const Kind kind : kinds) action.kinds.emplace_back(kind_name(kind));
  if (acts) store_action(store, action);
  std::vector<std::pair<Kind, uint64_t>> counts;
  for (const Kind kind : kinds) {
    const auto remove = [&](const json::Value& record) {
      return is_expired(record, kind, before) ? std::optional<std::string>("") : std::nullopt;
    };
    counts.emplace_back(kind, edit_records(store, {kind, before, {}, remove}, acts, warn));
  }
  fmt::print("{} what ended before {} from {}:\n", acts ? "Removed" : "This would remove",
             format_local_time(before), printable(store.shown()));
  print_kind_counts(counts);
  fmt::print("{}\n", acts ? "Answers about that time now say that it is not covered." : kOnlyAPlan);
  return 0;
}

const Registration kPrune({
    "prune",
    "remove old records from the store",
    "",
    {{"prune --before now-730days", "what two years' retention would remove"},
     {"prune --before now-730days --act", "remove it"},
     {"prune --before now-90days --kind usage,step --act", "keep the bulky kinds less long"}},
    Options{{"before", "", "TIME", "remove the records that ended earlier"},
            {"kind", "", "LIST", "only these: run, usage, allocation, step, health, action"},
            kActOption} +
        store_options(),
    run_prune,
    "It applies to every cluster in the store. Writers may run meanwhile, and if it is stopped, "
    "run\n"
    "it again. 'gpuidx export -E TIME' saves what it removes.",
});

}  // namespace
}  // namespace gpuidx::cli
