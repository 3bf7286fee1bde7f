#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>
#include <fstream>
#include <sstream>

#include "base/error.h"
#include "base/file.h"
#include "base/subprocess.h"
#include "cli/command.h"
#include "cli/views/setup_plan.h"
#include "cluster/slurm_conf.h"
#include "cluster/viewer.h"
#include "delivery/plugin_options.h"
#include "store/elastic/address.h"
#include "store/elastic/client.h"

namespace gpuidx::cli {
namespace {

// "22.05.8" from a text that starts so. Slurm's loader compares these three numbers.
std::string leading_release(std::string_view text) {
  return std::string(text.substr(0, text.find_first_not_of("0123456789.")));
}

std::string release_of_slurmctld(const std::string& program) {
  const std::string own = from_environment("PATH");
  const std::string path =
      "PATH=" + (own.empty() ? "/usr/bin" : own) + ":/usr/sbin:/usr/local/sbin";
  std::string answer;
  try {
    answer = trim(run_program({{program, "-V"}, {path}}, slurm_timeout_seconds()));
  } catch (const Error& error) {
    answer = error.what();
  }
  std::string release = leading_release(answer.substr(answer.find(' ') + 1));
  if (!starts_with(answer, "slurm") || release.empty()) {
    fail("{} -V did not give a release ({}); name it with --slurmctld", program, answer);
  }
  return release;
}

// The file of a type like jobcomp/filetxt; empty if there is none.
std::string find_plugin(const std::string& directories, std::string type) {
  std::replace(type.begin(), type.end(), '/', '_');
  return find_in_directories(directories, type + ".so", F_OK);
}

std::string release_of_plugin(const std::string& path) {
  const std::optional<std::string> bytes = read_file(path);
  if (!bytes) fail("{} does not exist", path);
  const std::string_view marker = GPUIDX_BUILT_FOR;
  const size_t at = bytes->find(marker);
  std::string release = at == bytes->npos ? "" : leading_release(bytes->substr(at + marker.size()));
  if (release.empty()) fail("{} is not the gpuidx plugin", path);
  return release;
}

// It, or its nearest parent that exists, must be a directory that can be written.
void check_directory(const std::string& path, const char* need) {
  std::string existing = path;
  struct stat status {};
  while (stat(existing.c_str(), &status) != 0) {
    if (errno != ENOENT && errno != ENOTDIR) fail_errno("reach", existing);
    existing = parent_of(existing);
  }
  if (!S_ISDIR(status.st_mode)) fail("{} is a file, and {}", existing, need);
  if (access(existing.c_str(), W_OK | X_OK) != 0) fail_errno("write to", existing);
}

void check_access(const std::string& plugin, const DeliveryOptions& delivery) {
  const StoreOptions& store = delivery.store;
  for (const std::string& file : {plugin, store.ca_file, store.client_cert, store.client_key}) {
    if (!file.empty() && access(file.c_str(), R_OK) != 0) fail_errno("read", file);
  }
  if (!store.credentials_file.empty()) elastic::read_credentials(store);
  if (store.is_directory()) check_directory(store.location, "JobCompLoc needs a directory or URL");
  check_directory(delivery.spool, "StateSaveLocation needs a directory");
}

void check_forward(const SlurmConf& conf, const std::string& type) {
  const auto require = [&](const std::string& path, int mode, const char* action) {
    if (access(path.c_str(), mode) != 0) fail_errno(action, path + " for " + type);
  };
  const std::string location = conf.get("jobcomploc");
  if (find_plugin(plugin_directories(conf), type).empty()) {
    fail("forward names {}, which is not in {}", type, plugin_directories(conf));
  }
  if (type == "jobcomp/lua") require(parent_of(conf.path) + "/jobcomp.lua", R_OK, "read");
  if (type == "jobcomp/script") require(location, X_OK, "run");
  if (type != "jobcomp/filetxt") return;
  const std::string log = location.empty() ? kDefaultJobCompLog : location;
  require(access(log.c_str(), F_OK) == 0 ? log : parent_of(log), W_OK, "write to");
}

// What the caller may read says nothing of what slurmctld may.
std::string become_slurm_user(const SlurmConf& conf) {
  std::string name = conf.get("slurmuser").empty() ? "root" : conf.get("slurmuser");
  const passwd* user = to_uint32(name) ? getpwuid(*to_uint32(name)) : getpwnam(name.c_str());
  if (user == nullptr) fail("SlurmUser={} is not known on this machine", name);
  if (geteuid() == user->pw_uid) return name;
  if (initgroups(user->pw_name, user->pw_gid) != 0 || setgid(user->pw_gid) != 0 ||
      setuid(user->pw_uid) != 0) {
    fail("cannot tell whether slurmctld may use its files; run this as root or as {}", name);
  }
  return name;
}

// What lets every user read the store, and what to do about it; empty if nothing does.
std::string find_opening(const StoreOptions& store) {
  if (store.is_directory()) {
    struct stat top {};
    if (stat(store.location.c_str(), &top) != 0 || (top.st_mode & S_IRWXO) == 0) return "";
    return fmt::format("every user may read {0}; close it with: chmod o= {0}", store.location);
  }
  const std::string server = elastic::find_open_server(store);
  if (server.empty()) return "";
  return fmt::format(
      "{} answers searches without credentials, or with those in its URL, which every user can "
      "read; make it ask for a password, and give that with credentials=FILE in JobCompParams",
      server);
}

void check_privacy(const SlurmConf& conf, const StoreOptions& store) {
  std::string silence;
  try {
    if (!jobs_are_private(conf)) return;
  } catch (const Error& error) {
    silence = error.what();
  }
  std::string opening;
  try {
    opening = find_opening(store);
  } catch (const Error& error) {
    fail("cannot tell whether the store is closed to users: {}", error.what());
  }
  if (opening.empty()) return fmt::print("ok: the store is closed to users\n");
  if (silence.empty()) fail("PrivateData hides jobs, but {}", opening);
  fail(
      "the store is open to users, so run this again once slurmdbd can say whether jobs are "
      "private: {}",
      silence);
}

void check_settings(const SlurmConf& conf, const std::string& plugin) {
  DeliveryOptions delivery =
      read_plugin_options({conf.get("clustername"), conf.get("statesavelocation"),
                           conf.get("jobcomploc"), conf.get("jobcompparams")})
          .delivery;
  if (!delivery.configuration_error.empty())
    fail("{}: {}", conf.path, delivery.configuration_error);
  delivery.store.needs_private_credentials = true;
  const std::string user = become_slurm_user(conf);
  // In a child, which can be given up on where a mount hangs.
  const std::string refusal =
      in_child("the file system", slurm_timeout_seconds(), [&]() -> std::string {
        try {
          check_access(plugin, delivery);
          if (!delivery.forward.empty()) check_forward(conf, delivery.forward);
          return "";
        } catch (const Error& error) {
          return error.what();
        }
      });
  if (!refusal.empty()) fail("as SlurmUser {}: {}", user, refusal);
  check_privacy(conf, delivery.store);
  if (!delivery.forward.empty()) fmt::print("ok: {} will run too\n", printable(delivery.forward));
  fmt::print("ok: records will go to {}\n", printable(delivery.store.shown()));
}

// The file names of the SPANK plugins, in the order in which they run.
void list_spank_plugins(const std::string& path, int depth, Strings& plugins) {
  std::ifstream lines(path);
  for (std::string line; std::getline(lines, line);) {
    std::string keyword;
    std::string name;
    std::istringstream(line.substr(0, line.find('#'))) >> keyword >> name;
    if (keyword == "optional" || keyword == "required")
      plugins.push_back(name.substr(name.rfind('/') + 1));
    if (keyword != "include" || name.empty() || depth == 0) continue;
    glob_t found{};
    glob((name[0] == '/' ? name : parent_of(path) + "/" + name).c_str(), 0, nullptr, &found);
    for (size_t i = 0; i < found.gl_pathc; ++i)
      list_spank_plugins(found.gl_pathv[i], depth - 1, plugins);
    globfree(&found);
  }
}

void check_plugstack(const SlurmConf& conf) {
  constexpr int kDeepestInclude = 3;
  std::string path =
      conf.get("plugstackconfig").empty() ? "plugstack.conf" : conf.get("plugstackconfig");
  if (path[0] != '/') path = parent_of(conf.path) + "/" + path;
  Strings plugins;
  list_spank_plugins(path, kDeepestInclude, plugins);
  const auto pyxis = std::find(plugins.begin(), plugins.end(), "spank_pyxis.so");
  if (std::find(pyxis, plugins.end(), "spank_gpuidx.so") == plugins.end()) return;
  fmt::print(
      "note: in {}, put spank_gpuidx.so before spank_pyxis.so, which moves tasks into their "
      "containers\n",
      printable(path));
}

int run_check(const Arguments& arguments) {
  const std::string slurmctld = arguments.value("slurmctld").value_or("slurmctld");
  const std::optional<SlurmConf> conf = find_slurm_conf(slurmctld);
  if (!conf) fail("found no slurm.conf, so no setting can be checked; set SLURM_CONF to its path");
  if (!conf->problems.empty()) throw Error(join(conf->problems, "; "));
  const std::string loadable = find_plugin(plugin_directories(*conf), "jobcomp/gpuidx");
  std::string plugin = arguments.value("plugin").value_or(loadable);
  if (!conf->has_our_plugin()) {
    if (plugin.empty()) plugin = find_plugin(GPUIDX_PLUGINDIR, "jobcomp/gpuidx");
    const bool is_elsewhere = loadable.empty() && !plugin.empty();
    print_setup_plan(*conf, is_elsewhere ? parent_of(plugin) : "");
  }
  if (plugin.empty()) {
    fail(
        "jobcomp_gpuidx.so is not in {}; install it, set PluginDir in slurm.conf, or give --plugin",
        plugin_directories(*conf));
  }
  const std::string built_for = release_of_plugin(plugin);
  const std::string installed = release_of_slurmctld(slurmctld);
  if (built_for != installed) {
    fail("{} was built for Slurm {}, but slurmctld is {}; rebuild the plugin before restarting it",
         plugin, built_for, installed);
  }
  fmt::print("ok: {} and slurmctld are both for Slurm {}\n", printable(plugin), installed);
  for (const std::string& type : split_list(lower(conf->get("grestypes")))) {
    if (!is_gpu_gres(type)) fmt::print("note: gres/{} is not counted as GPUs\n", printable(type));
  }
  check_plugstack(*conf);
  if (conf->has_our_plugin()) check_settings(*conf, plugin);
  return 0;
}

const Registration kCheckCommand({
    "check",
    "what to set up, and whether slurmctld will load the plugin with these settings",
    "",
    {{"check", "what to set up; later, before each restart"},
     {"check --slurmctld /opt/slurm/sbin/slurmctld", "against a Slurm that is not on PATH"}},
    {{"plugin", "", "FILE", "the plugin (default: the one in PluginDir)"},
     {"slurmctld", "", "FILE", "the daemon (default: the one on PATH)"}},
    run_check,
    "Run it on the controller, as root or SlurmUser. It changes nothing.\n"
    "Where slurm.conf or slurmdbd.conf keeps jobs private, the store must be closed to users.\n"
    "Until slurm.conf names the plugin, it prints the lines to change.\n"
    "Exit status: 0 if all is well, else 1.",
});

}  // namespace
}  // namespace gpuidx::cli
