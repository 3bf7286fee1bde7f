#include "node/slurmd_listing.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "base/subprocess.h"
#include "node/best_effort.h"

namespace gpuidx::node {
namespace {

constexpr int kSlurmdSeconds = 120;
constexpr const char* kAdvice = ". Jobs stay unmeasured; see --node and --devices";

// Changes whenever the file is written; empty if it does not exist.
std::string file_version(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return "";
  return fmt::format("{}.{}", status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

// Makes in `mirror` a slurm.conf that is the site's but for its spool directory, and returns its
// path. Slurm looks for its other files beside it, so those are linked there.
std::string mirror_configuration(const std::string& slurm_conf, const std::string& mirror) {
  std::array<char, PATH_MAX> site{};
  if (realpath(parent_of(slurm_conf).c_str(), site.data()) == nullptr)
    fail_errno("find", slurm_conf);
  make_directories(mirror);
  for (const std::string& name : list_directory(mirror)) remove_file(mirror + "/" + name);
  for (const std::string& name : list_directory(site.data())) {
    const std::string link = mirror + "/" + name;
    if (symlink(fmt::format("{}/{}", site.data(), name).c_str(), link.c_str()) != 0)
      fail_errno("create", link);
  }
  const std::string name = basename(slurm_conf.c_str());
  replace_file(mirror + "/" + name,
               fmt::format("Include {}/{}\nSlurmdSpoolDir=\"{}\"\n", site.data(), name, mirror));
  return mirror + "/" + name;
}

// `slurmd -G` prints only after part of a real start. Left alone, it would set up cgroups and
// reset their limits, replace the socket of auth/slurm, and write to slurmd's log and spool.
std::string list_gres(const std::string& node, const std::string& slurm_conf,
                      const std::string& mirror) {
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  const std::string conf = mirror_configuration(slurm_conf, mirror);
  // Before 24.05 cgroups cannot be disabled, but v1's plugin does nothing until it is used.
  const std::string version = run_program({{"slurmd", "-V"}}, kSlurmdSeconds);
  const bool can_disable = !natural_less(version.substr(version.find(' ') + 1), "24");
  replace_file(mirror + "/cgroup.conf",
               fmt::format("CgroupPlugin={}\n", can_disable ? "disabled" : "cgroup/v1"));
  // Without -D, Slurm 24.11.0 to 24.11.2 detach and print nothing.
  return run_program({{"slurmd", "-G", "-D", "-L", "/dev/null", "-N", node},
                      {"SLURM_CONF=" + conf, "SLURM_CONFIG_FETCH=1"},
                      true},
                     kSlurmdSeconds);
}

}  // namespace

SlurmdListing::SlurmdListing(const NodeSettings& settings)
    : node_(settings.node),
      slurm_conf_(settings.site.slurm ? settings.site.slurm->path : ""),
      state_directory_(settings.state_directory),
      slurmd_("/proc", node_, settings.slurmd_path("slurmdpidfile", "/var/run/slurmd.pid")),
      is_given_(!settings.devices.empty()),
      fault_(log_any, "cannot tell which card is which from `slurmd -G -N " + node_ + "`",
             "slurmd lists its GPUs") {
  for (const std::string& file : settings.devices) listing_.files.push_back({file});
}

const Listing& SlurmdListing::current(Time time, std::chrono::seconds patience) {
  if (is_given_) return listing_;
  try {
    ask_if_due(time);
    if (answer_.valid() && answer_.wait_for(patience) == std::future_status::ready) {
      accept(answer_.get());
      fault_.clear();
    }
  } catch (const Error& error) {
    if (listing_.files.empty()) fault_.raise(error.what() + std::string(kAdvice));
  }
  return listing_;
}

void SlurmdListing::ask_if_due(Time time) {
  const std::string& start = slurmd_.latest_start();
  const std::string gres = file_version(parent_of(slurm_conf_) + "/gres.conf");
  const bool retries =
      listing_.files.empty() && !answer_.valid() && std::abs(time - asked_at_) >= kMinute;
  if (!retries && start == slurmd_start_ && gres == gres_version_) return;
  slurmd_start_ = start;
  gres_version_ = gres;
  asked_at_ = time;
  // A new slurmd may number the cards anew, so the last one's list must not serve meanwhile.
  listing_ = first_listing().value_or(Listing());
  answer_ = in_background([node = node_, conf = slurm_conf_, mirror = state_directory_ + "/slurm"] {
    return list_gres(node, conf, mirror);
  });
}

// The first answer for each slurmd is saved, under its start.
std::optional<Listing> SlurmdListing::first_listing() const {
  const std::string path = state_directory_ + "/listing";
  try {
    const std::string saved = read_file(path).value_or("");
    if (starts_with(saved, slurmd_start_ + "\n")) return parse_listing(saved);
  } catch (const Error& error) {
    log(fmt::format("ignoring {}: {}", path, error.what()));
  }
  return std::nullopt;
}

void SlurmdListing::accept(const std::string& output) {
  const std::optional<Listing> first = first_listing();
  listing_ = first ? reconcile(*first, parse_listing(output)) : parse_listing(output);
  if (first || slurmd_start_.empty()) return;
  save_or_log(state_directory_ + "/listing", slurmd_start_ + "\n" + output);
}

}  // namespace gpuidx::node
