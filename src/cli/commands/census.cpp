#include "analysis/capacity_history.h"
#include "base/error.h"
#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/table.h"
#include "query/holder_map.h"
#include "store/reader.h"
#include "store/writer.h"

namespace gpuidx::cli {
namespace {

// A store that does not exist yet cannot be read. Starting anew claims no coverage that is not
// true.
std::tuple<std::vector<Capacity>, std::vector<Holder>, std::vector<CensusSeries>>
read_earlier_census(const SiteConfig& site, const std::string& cluster) {
  try {
    const auto store = open_reader(site.store, warn);
    return {read_all(*store, Kind::kCapacity, {{}, {cluster}}, capacity_from_json),
            read_all(*store, Kind::kHolder, {{}, {cluster}}, holder_from_json),
            read_all(*store, Kind::kCensus, {{}, {cluster}}, census_series_from_json)};
  } catch (const Error& error) {
    warn(fmt::format("starting anew, as no earlier census can be read: {}", error.what()));
    return {};
  }
}

int run_census(const Arguments& arguments) {
  const auto max_gap = static_cast<Time>(arguments.number("max-gap"));
  const SiteConfig site = read_site(arguments);
  if (!site.slurm) fail("census asks slurmctld, and this machine has no slurm.conf");
  const LiveCluster live = ask_controller(*site.slurm);
  if (live.hides_nodes) fail("PrivateData hides the nodes; run census as SlurmUser or an operator");

  const auto [old_nodes, old_holders, old_series] = read_earlier_census(site, live.cluster);
  const std::vector<Holder> gpus = holders_of(live);
  const auto nodes = capacity_changes(old_nodes, capacity_of(live), live.time);
  const auto holders = holder_changes(old_holders, gpus, live.time);
  const CensusSeries series = continued_series(old_series, live.cluster, live.time, max_gap);
  const auto writer = open_writer(site.store);
  // The series vouches for the capacity records, so it must not be stored without them.
  write_all(*writer, nodes, "the census was");
  write_all(*writer, std::vector{series}, "the census was");
  write_all(*writer, holders, "the census was");

  if (arguments.has("json")) {
    json::Builder out;
    out.object().text("cluster", live.cluster).time_if("@start", series.since);
    out.time_if("@seen", series.seen).integer("node_count", live.nodes.size());
    out.integer("gpu_count", gpus.size()).integer("capacity_records", nodes.size());
    print_json_array({out.integer("holder_records", holders.size()).finish()});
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
