#include <unistd.h>

#include <cstdlib>

#include "base/error.h"
#include "base/file.h"
#include "base/subprocess.h"
#include "cli/command.h"
#include "cluster/slurm_conf.h"
#include "delivery/plugin_options.h"
#include "store/elastic/credentials.h"

namespace gpuidx::cli {
namespace {

constexpr const char* kPluginFile = "/jobcomp_gpuidx.so";

// "22.05.8" from a text that starts so. Slurm's loader compares these three numbers.
std::string leading_release(std::string_view text) {
  return std::string(text.substr(0, text.find_first_not_of("0123456789.")));
}

std::string release_of_slurmctld(const std::string& program) {
  const char* path = std::getenv("PATH");
  std::string answer;
  try {
    answer = trim(
        run_program({{program, "-V"},
                     {fmt::format("PATH={}:/usr/sbin:/usr/local/sbin", path ? path : "/usr/bin")}},
                    slurm_timeout_seconds()));
  } catch (const Error& error) {
    answer = error.what();
  }
  std::string release = leading_release(answer.substr(answer.find(' ') + 1));
  if (!starts_with(answer, "slurm") || release.empty()) {
    fail("{} -V did not give a release ({}); name it with --slurmctld", program, answer);
  }
  return release;
}

std::string find_plugin(const std::optional<SlurmConf>& conf) {
  std::string directories = conf ? conf->get("plugindir") : "";
  if (directories.empty()) directories = GPUIDX_PLUGINDIR;
  for (const std::string_view directory : split(directories, ':')) {
    std::string path = std::string(directory) + kPluginFile;
    if (access(path.c_str(), F_OK) == 0) return path;
  }
  fail("{} is not in {}; set PluginDir in slurm.conf, or give --plugin", kPluginFile + 1,
       directories);
}

std::string release_of_plugin(const std::string& path) {
  const std::optional<std::string> bytes = read_file(path);
  if (!bytes) fail("{} does not exist", path);
  const std::string_view marker = GPUIDX_BUILT_FOR;
  const size_t at = bytes->find(marker);
  std::string release = at == std::string::npos
                            ? ""
                            : leading_release(std::string_view(*bytes).substr(at + marker.size()));
  if (release.empty()) fail("{} is not the gpuidx plugin", path);
  return release;
}

void check_settings(const SlurmConf& conf) {
  if (!ends_with(conf.get("jobcomptype"), "gpuidx")) {
    return warn(conf.path + " does not say JobCompType=jobcomp/gpuidx yet");
  }
  DeliveryOptions delivery =
      read_plugin_options({conf.get("clustername"), conf.get("statesavelocation"),
                           conf.get("jobcomploc"), conf.get("jobcompparams")})
          .delivery;
  if (!delivery.configuration_error.empty())
    fail("{}: {}", conf.path, delivery.configuration_error);
  delivery.store.needs_private_credentials = true;
  if (!delivery.store.credentials_file.empty()) elastic::read_credentials(delivery.store);
  fmt::print("ok: records will go to {}\n", printable(delivery.store.shown()));
}

int run_check(const Arguments& arguments) {
  const std::optional<SlurmConf> conf = find_slurm_conf();
  const std::string plugin =
      arguments.has("plugin") ? *arguments.value("plugin") : find_plugin(conf);
  const std::string built_for = release_of_plugin(plugin);
  const std::string installed =
      release_of_slurmctld(arguments.value("slurmctld").value_or("slurmctld"));
  if (built_for != installed) {
    fail("{} was built for Slurm {}, but slurmctld is {}; rebuild the plugin before restarting it",
         plugin, built_for, installed);
  }
  fmt::print("ok: {} and slurmctld are both for Slurm {}\n", printable(plugin), installed);
  if (conf) check_settings(*conf);
  return 0;
}

const Registration kCheckCommand({
    "check",
    "will the installed slurmctld load the plugin, and are its settings right",
    "",
    {{"check", "before restarting slurmctld"},
     {"check --slurmctld /opt/slurm/sbin/slurmctld", "against a Slurm that is not on PATH"}},
    {{"plugin", "", "FILE", "the plugin (default: the one in PluginDir)"},
     {"slurmctld", "", "FILE", "the daemon (default: the one on PATH)"}},
    run_check,
    "It starts nothing and contacts no server. Exit status: 0 if all is well, else 1.",
});

}  // namespace
}  // namespace gpuidx::cli
