#include "node/settings.h"

#include <unistd.h>

#include <climits>
#include <cstring>

#include "base/error.h"
#include "base/options.h"
#include "node/card_mapping.h"
#include "record/health.h"
#include "store/writer.h"

namespace gpuidx::node {
namespace {

Options node_options() {
  return {
      kStoreOption,
      {"node", "N", "NAME", "this node's NodeName (default: the short host name)"},
      {"devices", "", "FILES", "device files in the order of Slurm's IDX (default: ask slurmd -G)"},
      {"period",
       "",
       "SECONDS",
       "between samples, 1 to 60; longer ones can miss bursts of work",
       "1",
       {1, kMinute}},
      {"refresh",
       "",
       "SECONDS",
       "between health checks and reports on running jobs, 1 to 120; a crash loses this much",
       "60",
       {1, 2 * kMinute}},
      {"state-dir", "", "DIR", "for the spool and the saved state", "/var/lib/gpuidx-node"},
      {"jobs-dir", "", "DIR", "where the hook notes jobs, as in its GPUIDX_JOBS_DIR",
       kDefaultJobsDirectory},
      {"sysfs", "", "DIR", "where to look for cards; proc and dev/kmsg are taken from beside it",
       "/sys"},
      {"version", "V", nullptr, "print the version"},
      {"help", "h", nullptr, "print this help"},
  };
}

void print_node_help() {
  fmt::print(
      "gpuidx-node: records what each Slurm job does with this node's GPUs, and their health\n\n");
  fmt::print("Usage: gpuidx-node [OPTION]...\n\n{}", describe_options(node_options()));
  fmt::print("\nExit status: 0 stopped by a signal, 1 an error, 3 no GPU driver.\n");
}

std::string short_host_name() {
  char name[HOST_NAME_MAX + 1] = {};
  gethostname(name, HOST_NAME_MAX);
  return {name, std::strcspn(name, ".")};
}

}  // namespace

std::string NodeSettings::slurmd_path(const std::string& lower_key,
                                      const std::string& fallback) const {
  std::string path = site.slurm ? site.slurm->get(lower_key) : "";
  if (path.empty()) return fallback;
  for (const auto& [mark, text] : {std::pair("%n", node), std::pair("%h", short_host_name())}) {
    for (size_t at = 0; (at = path.find(mark, at)) != std::string::npos;) path.replace(at, 2, text);
  }
  return path;
}

std::optional<NodeSettings> read_settings(const Strings& words) {
  const Arguments arguments(node_options(), words);
  if (arguments.has("version")) fmt::print("gpuidx-node {}\n", PACKAGE_VERSION);
  if (arguments.has("help")) print_node_help();
  if (arguments.has("help") || arguments.has("version")) return std::nullopt;
  if (!arguments.operands().empty()) fail("only options are taken; --help lists them");
  NodeSettings settings;
  settings.node = arguments.value("node").value_or(short_host_name());
  // It goes into paths and a command line.
  if (!is_plain(settings.node) || settings.node[0] == '.')
    fail("'{:.80}' is not the name of a node", settings.node);
  settings.state_directory = arguments.value("state-dir").value_or("");
  settings.jobs_directory = arguments.value("jobs-dir").value_or("") + "/" + settings.node;
  settings.sysfs = arguments.value("sysfs").value_or("");
  settings.devices = expand_device_files(join(arguments.list("devices"), ","));
  if (settings.devices.size() > kMaxGpusPerNode)
    fail("--devices has over {} files", kMaxGpusPerNode);
  settings.period = arguments.whole_number("period");
  settings.refresh = arguments.whole_number("refresh");
  settings.given_store = arguments.value("store");
  return settings;
}

void find_site(NodeSettings& settings) {
  settings.site = find_site_config(settings.given_store);
  if (settings.site.cluster.empty()) {
    fail("found no slurm.conf with a ClusterName; set SLURM_CONF to its path");
  }
  // A node does not ask slurmdbd, so a store that it has to create is left for the plugin to open.
  settings.site.store.awaits_privacy = true;
  settings.site.store.node = settings.node;
  // The controller makes it. Made here, it would be a local directory that nobody reads.
  const StoreOptions& store = settings.site.store;
  if (store.is_directory() && !can_write_directory_store(store.location)) {
    fail(
        "the store {} does not exist on this node, or cannot be written. Set JobCompLoc to a URL, "
        "or to a directory that the controller and the nodes share",
        store.location);
  }
}

}  // namespace gpuidx::node
