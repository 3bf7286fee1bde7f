// Which releases write to a store.

#include "record/census.h"
#include "record/delivery_status.h"
#include "record/health.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

// As a release before 2.0.0 wrote it.
Record without_version(Record record) {
  json::Document value = json::parse(record.json);
  require(value.RemoveMember("gpuidx_version"), "it states no version: " + record.json);
  record.json = json::serialize(value);
  return record;
}

Record report_of(const std::string& node, Time seen) {
  return to_record(CollectorReport{"lab", node, seen, kMinute});
}

}  // namespace

Test(stored_versions, status_names_the_writers_of_each_version) {
  const Scratch scratch;
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    const Time current = now();
    DeliveryStatus plugin;
    plugin.cluster = "lab";
    plugin.version = PACKAGE_VERSION;
    plugin.recording_since = plugin.seen = current;
    store_records(
        store, {to_record(plugin), report_of("n1", current),
                without_version(report_of("retired", current - 2 * kDay)),
                without_version(to_record(CensusSeries{"lab", current - 900, current - 600, 60})),
                to_record(CensusSeries{"lab", current - 60, current, 60})});
    const std::string ours = PACKAGE_VERSION ": the plugin, the census, gpuidx-node on n1\n";
    require_contains(gpuidx("status --store " + store).out, "  Version            " + ours);

    store_records(store, {without_version(report_of("n2", current)),
                          without_version(report_of("n3", current))});
    require_contains(gpuidx("status --store " + store).out,
                     "  Mixed versions     before 2.0.0: gpuidx-node on n[2-3]\n"
                     "  Mixed versions     " +
                         ours);
    require_equal(gpuidx("status --json --store " + store +
                         " | jq -c '.[0].writers | map([.version, (.collectors | sort)])'")
                      .out,
                  R"([[null,["n2","n3"]],[")" PACKAGE_VERSION "\",[\"n1\"]]]\n");
  }
}

}  // namespace gpuidx::test
