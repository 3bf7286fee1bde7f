#include "node/slurmd_listing.h"

#include <sys/stat.h>

#include "base/subprocess.h"
#include "node/best_effort.h"

namespace gpuidx::node {
namespace {

constexpr const char* kAdvice = ". Jobs stay unmeasured; see --node and --devices";

// Changes whenever the file is written; empty if it does not exist.
std::string file_version(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return "";
  return fmt::format("{}.{}", status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

}  // namespace

SlurmdListing::SlurmdListing(const NodeSettings& settings)
    : node_(settings.node),
      pid_file_(settings.slurmd_path("slurmdpidfile", "/var/run/slurmd.pid")),
      saved_path_(settings.state_directory + "/listing"),
      is_given_(!settings.devices.empty()),
      fault_(log_any, "cannot tell which card is which from `slurmd -G -N " + node_ + "`",
             "slurmd lists its GPUs") {
  const std::string conf = settings.site.slurm ? settings.site.slurm->path : "";
  gres_conf_ = conf.substr(0, conf.rfind('/') + 1) + "gres.conf";
  for (const std::string& file : settings.devices) listing_.files.push_back({file});
}

const Listing& SlurmdListing::current(Time time, std::chrono::seconds patience) {
  if (!is_given_ && !answer_.valid()) ask(time);
  if (!answer_.valid() || answer_.wait_for(patience) != std::future_status::ready) return listing_;
  try {
    accept(answer_.get());
    fault_.clear();
  } catch (const Error& error) {
    listing_ = first_listing().value_or(Listing());
    if (listing_.files.empty()) fault_.raise(error.what() + std::string(kAdvice));
  }
  return listing_;
}

void SlurmdListing::ask(Time time) {
  const std::string slurmd = file_version(pid_file_);
  const std::string gres = file_version(gres_conf_);
  const bool retries = listing_.files.empty() && time - asked_at_ >= kMinute;
  if (!retries && slurmd == slurmd_version_ && gres == gres_version_) return;
  slurmd_version_ = slurmd;
  gres_version_ = gres;
  asked_at_ = time;
  if (const auto first = first_listing()) listing_ = *first;
  // With systemd's INVOCATION_ID, slurmd would take our unit's cgroup for its own.
  const Program slurmd_g{{"slurmd", "-G", "-N", node_}, {"INVOCATION_ID"}, true};
  answer_ = in_background([slurmd_g] { return run_program(slurmd_g, 120); });
}

// The first answer for each slurmd is saved, under the version of its pid file.
std::optional<Listing> SlurmdListing::first_listing() const {
  try {
    const std::string saved = read_file(saved_path_).value_or("");
    if (starts_with(saved, slurmd_version_ + "\n")) return parse_listing(saved);
  } catch (const Error& error) {
    log(fmt::format("ignoring {}: {}", saved_path_, error.what()));
  }
  return std::nullopt;
}

void SlurmdListing::accept(const std::string& output) {
  const std::optional<Listing> first = first_listing();
  listing_ = first ? reconcile(*first, parse_listing(output)) : parse_listing(output);
  if (!first && !slurmd_version_.empty()) save_or_log(saved_path_, slurmd_version_ + "\n" + output);
}

}  // namespace gpuidx::node
