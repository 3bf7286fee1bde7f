#include "analysis/census_changes.h"
#include "base/error.h"
#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/table.h"
#include "query/census_records.h"
#include "store/reader.h"
#include "store/writer.h"

namespace gpuidx::cli {
namespace {

struct EarlierCensus {
  std::vector<Capacity> capacity;
  std::vector<Holder> holders;
  std::vector<CensusSeries> series;
};

// A store that does not exist yet cannot be read. Starting anew claims no coverage that is not
// true.
EarlierCensus read_earlier_census(const SiteConfig& site, const std::string& cluster) {
  try {
    const auto store = open_reader(site.store, warn);
    return {read_all(*store, Kind::kCapacity, {cluster}, capacity_from_json),
            read_all(*store, Kind::kHolder, {cluster}, holder_from_json),
            read_all(*store, Kind::kCensus, {cluster}, census_series_from_json)};
  } catch (const Error& error) {
    warn(fmt::format("starting anew, as no earlier census can be read: {}", error.what()));
    return {};
  }
}

template <typename Value>
void write_census_records(Writer& writer, const std::vector<Value>& values) {
  std::vector<Record> records;
  records.reserve(values.size());
  for (const Value& value : values) records.push_back(to_record(value));
  require_stored(writer.write(records), "the census was");
}

int run_census(const Arguments& arguments) {
  const auto max_gap = static_cast<Time>(arguments.number("max-gap"));
  const SiteConfig site = read_site(arguments);
  if (!site.slurm) fail("census asks slurmctld, and this machine has no slurm.conf");
  const LiveCluster live = ask_controller(*site.slurm);
  if (live.hides_nodes) fail("PrivateData hides the nodes; run census as SlurmUser or an operator");

  const EarlierCensus earlier = read_earlier_census(site, live.cluster);
  const std::vector<Holder> gpus = holders_of(live);
  const auto nodes = capacity_changes(earlier.capacity, capacity_of(live), live.time);
  const auto holders = holder_changes(earlier.holders, gpus, live.time);
  const CensusSeries series = continued_series(earlier.series, live.cluster, live.time, max_gap);
  const auto writer = open_writer(site.store);
  // The series vouches for the capacity records, so it must not be stored without them.
  write_census_records(*writer, nodes);
  write_census_records(*writer, std::vector{series});
  write_census_records(*writer, holders);

  if (arguments.has("json")) {
    json::Builder out;
    out.object().text("cluster", live.cluster).time_if("@start", series.since);
    out.time_if("@seen", series.seen).integer("node_count", live.nodes.size());
    out.integer("gpu_count", gpus.size()).integer("capacity_records", nodes.size());
    JsonArray array;
    array.add(out.integer("holder_records", holders.size()).finish());
    array.finish();
  } else if (!arguments.has("quiet")) {
    fmt::print(
        "{}: {} GPUs on {} nodes, covered since {}; wrote {} capacity and {} holder records\n",
        printable(live.cluster), gpus.size(), live.nodes.size(), format_local_time(series.since),
        nodes.size(), holders.size());
  }
  return 0;
}

const Registration kCensus({
    "census",
    "record which GPUs are up and who holds them; for a timer",
    "",
    {{"census", "note capacity, so that report can tell Down from Idle"},
     {"census --quiet --max-gap 1500", "from a cron job that runs every 10 minutes"}},
    store_options() +
        Options{
            {"max-gap",
             "",
             "SECONDS",
             "a longer pause between censuses is not covered",
             "300",
             {1, kDay}},
            {"quiet", "Q", nullptr, "print only warnings and errors"},
            {"json", "", nullptr, "print one array of objects"},
        },
    run_census,
    "Run it on one machine, as a user who may read and write the store and sees all jobs.\n"
    "gpuidx-census.timer runs it every minute.",
});

}  // namespace
}  // namespace gpuidx::cli
