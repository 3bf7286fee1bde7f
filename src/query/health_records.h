#pragma once

#include "analysis/health/card_history.h"
#include "analysis/suspects/outcome.h"
#include "store/reader.h"

namespace gpuidx {

// What the store knows of cards and collectors up to the end of the filter's window. Where it
// names nodes, the others on which their cards have been are read too.
health::Records read_health_records(Reader& store, RecordFilter filter);

// The same for the present, at a cost that does not grow with history: a collector's report has
// all that is still open, so of old events only damage is read.
health::Records read_present_health(Reader& store, const NameSet& clusters,
                                    const NameSet& nodes = {});

// What read_present_health would give, from the whole history of the same nodes.
health::Records present_part_of(health::Records records);

// The cards and collectors alone.
health::Records read_cards(Reader& store, const NameSet& clusters);

// Those that can count against a card and happened in the filter's window.
std::vector<HealthEvent> read_incriminating_events(Reader& store, RecordFilter filter);

// What tells why runs ended: these events, and the failed steps that the filter takes.
suspects::ClusterReports read_node_reports(Reader& store, RecordFilter filter,
                                           const std::vector<HealthEvent>& events);

// The reports that this machine's collectors keep in `directory`. Throws Error.
health::Records read_local_reports(const std::string& directory);

}  // namespace gpuidx
