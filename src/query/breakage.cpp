#include "query/breakage.h"

#include "analysis/allocation_time.h"
#include "analysis/health/advice.h"
#include "query/health_records.h"

namespace gpuidx {
namespace {

std::string type_that_failed(const Run& run, const suspects::Outcome& outcome) {
  for (const GpuHold& hold : run.holds()) {
    const bool is_it = outcome.alarms.empty()
                           ? hold.node == run.failed_node
                           : hold.node == outcome.alarms[0].gpu.node &&
                                 contains(hold.indices, outcome.alarms[0].gpu.index);
    if (is_it) return hold.type;
  }
  return run.holds().at(0).type;
}

}  // namespace

Breakage find_breakage(Reader& store, const RunFilter& filter) {
  const Window& window = filter.window;
  // A run that ends after the window may fail after it, and one within it by a fault just before.
  const RecordFilter since{{std::max<Time>(0, window.from - kHour)}, filter.clusters};
  const std::vector<HealthEvent> events = read_incriminating_events(store, since);
  suspects::ClusterReports reports = read_node_reports(store, since, events);
  Breakage found;
  for (const HealthEvent& event : events) {
    if (window.touches(event.time, event.time) && allows(filter.nodes, event.gpu.node) &&
        health::meaning_of(event).action >= health::Action::kReset)
      found.faulty.insert(event.gpu);
  }
  AllocationTime failed(filter, {{}, {window.from, window.to}});
  store.runs(filter, Detail::kBrief, [&](const Run& run) {
    const suspects::Outcome outcome = reports[run.cluster].outcome_of(run);
    if (outcome.result != suspects::Result::kFailed || run.holds().empty()) return;
    failed.add(run);
    if (outcome.end < window.from || outcome.end >= window.to ||
        (outcome.alarms.empty() && run.state != State::kNodeFail))
      return;
    ++(outcome.alarms.empty() ? found.by_nodes : found.by_cards);
    ++found.by_type[lower(type_that_failed(run, outcome))];
    found.interrupted_seconds +=
        gpu_weight(run.holds()) * static_cast<double>(outcome.end - run.start);
  });
  failed.for_each([&](const GpuTime& sum, const Details& /*details*/) {
    found.failed_seconds += sum.gpu_seconds;
  });
  return found;
}

}  // namespace gpuidx
