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

std::string appended(const std::string& list, const std::string& item) {
  return list.empty() ? item : list + "," + item;
}

void print_change(const SlurmConf& conf, const std::string& key, const std::string& value) {
  const std::string before = conf.get(lower(key));
  if (before == value) return;
  if (!before.empty()) fmt::print("  remove  {}={}\n", key, printable(before));
  if (!value.empty()) fmt::print("  add     {}={}\n", key, printable(value));
}

void plan_controller(const SlurmConf& conf, const std::string& plugin_directory) {
  const std::string present = present_plugin(conf);
  fmt::print("To record jobs, change these lines of {}, on every machine:\n", printable(conf.path));
  print_change(conf, "JobCompType", "jobcomp/gpuidx");
  if (!plugin_directory.empty()) {
    print_change(conf, "PluginDir", plugin_directories(conf) + ":" + plugin_directory);
  }
  if (present == "elasticsearch") {
    fmt::print("Records go on to the same index, with every field that they have now.\n");
    return;
  }
  if (present.empty()) {
    print_change(conf, "JobCompLoc", "");
  } else {
    print_change(conf, "JobCompParams",
                 appended(conf.get("jobcompparams"), "forward=jobcomp/" + present));
    fmt::print("jobcomp/{} goes on as it does now.\n", printable(present));
  }
  fmt::print("History will be kept in {}.\n",
             printable(StatePaths(conf.get("statesavelocation")).store_for("", "")));
  fmt::print(
      "If other machines do not mount that, give JobCompParams store=DIRECTORY or store=URL.\n");
}

void plan_history(const SlurmConf& conf) {
  fmt::print("\nThen, on the controller:\n  gpuidx check\n");
  fmt::print("  systemctl restart slurmctld\n  gpuidx status\n");
  const std::string log = conf.get("jobcomploc");
  if (has_accounting(conf)) {
    fmt::print("  gpuidx import --accounting -S now-365days\n");
  } else if (present_plugin(conf) == "filetxt") {
    fmt::print("  gpuidx import {}\n", log.empty() ? kDefaultJobCompLog : printable(log));
  }
}

void plan_nodes(const SlurmConf& conf) {
  std::string stack = conf.get("plugstackconfig");
  if (stack.empty()) stack = parent_of(conf.path) + "/plugstack.conf";
  fmt::print("\nTo also see steps, health and idle GPUs, install gpuidx-node on the GPU nodes.\n");
  const std::string flags = lower(conf.get("prologflags"));
  const auto has = [&](const char* flag) { return contains(split_list(flags), flag); };
  if (!has("alloc") && !has("contain") && !has("x11") && !has("runinjob")) {
    fmt::print("In {}:\n", printable(conf.path));
    print_change(conf, "PrologFlags", appended(conf.get("prologflags"), "Alloc"));
  }
  fmt::print("In {}:\n  add     optional spank_gpuidx.so\n", printable(stack));
  fmt::print("Then, on each of them:\n  systemctl enable --now gpuidx-node\n");
  fmt::print("  systemctl restart slurmd\n\n");
}

}  // namespace

std::string plugin_directories(const SlurmConf& conf) {
  return conf.get("plugindir").empty() ? GPUIDX_PLUGINDIR : conf.get("plugindir");
}

void print_setup_plan(const SlurmConf& conf, const std::string& plugin_directory) {
  fmt::print("gpuidx is not set up yet. Nothing was changed.\n\n");
  plan_controller(conf, plugin_directory);
  plan_history(conf);
  plan_nodes(conf);
}

}  // namespace gpuidx::cli
