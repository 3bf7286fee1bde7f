#include "cli/views/setup_plan.h"

#include <fmt/core.h>

#include "base/file.h"
#include "cluster/accounting.h"
#include "store/store_options.h"

namespace gpuidx::cli {
namespace {

// Slurm takes a plugin's name with or without its "jobcomp/".
std::string present_plugin(const SlurmConf& conf) {
  const std::string type = lower(conf.get("jobcomptype"));
  const std::string name = type.substr(type.find('/') + 1);
  return name == "none" ? "" : name;
}

std::string appended(const std::string& list, char separator, const std::string& item) {
  return list.empty() ? item : list + separator + item;
}

class Changes {
 public:
  Changes(const SlurmConf& conf, Strings& lines) : conf_(conf), lines_(lines) {}

  void set(const std::string& key, const std::string& value) const {
    const std::string before = conf_.get(lower(key));
    if (before == value) return;
    if (!before.empty()) lines_.push_back(fmt::format("  remove  {}={}", key, before));
    if (!value.empty()) lines_.push_back(fmt::format("  add     {}={}", key, value));
  }

 private:
  const SlurmConf& conf_;
  Strings& lines_;
};

void plan_controller(const SlurmConf& conf, const std::string& plugin_directory, Strings& lines) {
  const Changes changes(conf, lines);
  const std::string present = present_plugin(conf);
  lines.push_back(
      fmt::format("To record jobs, change these lines of {}, on every machine:", conf.path));
  changes.set("JobCompType", "jobcomp/gpuidx");
  if (!plugin_directory.empty()) {
    const std::string present_directories = conf.get("plugindir");
    changes.set("PluginDir",
                (present_directories.empty() ? GPUIDX_PLUGINDIR : present_directories) + ":" +
                    plugin_directory);
  }
  if (present == "elasticsearch") {
    lines.emplace_back("Records go on to the same index, with every field that they have now.");
    return;
  }
  if (present.empty()) {
    changes.set("JobCompLoc", "");
  } else {
    changes.set("JobCompParams",
                appended(conf.get("jobcompparams"), ',', "forward=jobcomp/" + present));
    lines.push_back(fmt::format("jobcomp/{} goes on as it does now.", present));
  }
  lines.push_back(fmt::format("History will be kept in {}.",
                              StatePaths(conf.get("statesavelocation")).store_for("", "")));
  lines.emplace_back(
      "If other machines do not mount that, give JobCompParams store=DIRECTORY or store=URL.");
}

void plan_history(const SlurmConf& conf, Strings& lines) {
  lines.insert(lines.end(), {"Then, on the controller:", "  gpuidx check",
                             "  systemctl restart slurmctld", "  gpuidx status"});
  const std::string log = conf.get("jobcomploc");
  if (has_accounting(conf)) {
    lines.emplace_back("  gpuidx import --accounting -S now-365days");
  } else if (present_plugin(conf) == "filetxt") {
    lines.push_back("  gpuidx import " + (log.empty() ? kDefaultJobCompLog : log));
  }
}

void plan_nodes(const SlurmConf& conf, Strings& lines) {
  std::string stack = conf.get("plugstackconfig");
  if (stack.empty()) stack = parent_of(conf.path) + "/plugstack.conf";
  lines.emplace_back(
      "To also see steps, health and idle GPUs, install gpuidx-node on the GPU nodes.");
  const std::string flags = lower(conf.get("prologflags"));
  const auto has = [&](const char* flag) { return contains(split_list(flags), flag); };
  if (!has("alloc") && !has("contain") && !has("x11") && !has("runinjob")) {
    lines.push_back(fmt::format("In {}:", conf.path));
    Changes(conf, lines).set("PrologFlags", appended(conf.get("prologflags"), ',', "Alloc"));
  }
  lines.push_back(fmt::format("In {}:", stack));
  lines.insert(lines.end(), {"  add     optional spank_gpuidx.so", "Then, on each of them:",
                             "  systemctl enable --now gpuidx-node", "  systemctl restart slurmd"});
}

}  // namespace

Strings setup_plan(const SlurmConf& conf, const std::string& plugin_directory) {
  Strings lines{"gpuidx is not set up yet. Nothing was changed.", ""};
  plan_controller(conf, plugin_directory, lines);
  lines.emplace_back();
  plan_history(conf, lines);
  lines.emplace_back();
  plan_nodes(conf, lines);
  return lines;
}

}  // namespace gpuidx::cli
