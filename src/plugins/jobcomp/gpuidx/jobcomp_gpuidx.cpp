// Slurm's entry points. Slurm calls them one at a time, and no exception may leave one.

#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

#include "base/error.h"

#include "plugins/jobcomp/gpuidx/forward.h"
#include "plugins/jobcomp/gpuidx/recorder.h"

namespace gpuidx::slurm {
namespace {

// Plain pointers, so that exit() does not destroy them under a thread that is still in a hook.
Recorder* recorder = nullptr;
Forward* forwarded = nullptr;

void write_log(Severity severity, const std::string& message) {
  if (severity == Severity::kError) {
    error("jobcomp/gpuidx: %s", message.c_str());
  } else {
    log_var(LOG_LEVEL_INFO, "jobcomp/gpuidx: %s", message.c_str());
  }
}

// Always succeeds: from 23.02 a failure to set the location ends slurmctld.
template <typename Action>
int shielded(Action action) noexcept {
  try {
    action();
  } catch (const std::exception& problem) {
    error("jobcomp/gpuidx: %s", problem.what());
  } catch (...) {
    error("jobcomp/gpuidx: an unknown exception");
  }
  return SLURM_SUCCESS;
}

void stop() {
  if (recorder == nullptr) return;
  // The main thread unloads us at shutdown, after the last save. A backup that hands back control
  // does so from the thread that got the request.
  recorder->delivery().set_last_grace(syscall(SYS_gettid) == getpid() ? kGraceAtShutdown
                                                                      : kGraceAtHandBack);
  delete std::exchange(recorder, nullptr);
}

PluginSettings current_settings() {
  const bool has_slurmdbd = ends_with(text(slurm_conf.accounting_storage_type), "slurmdbd");
  return {text(slurm_conf.cluster_name),
          text(slurm_conf.state_save_location),
          text(slurm_conf.job_comp_loc),
          text(slurm_conf.job_comp_params),
          (slurm_conf.private_data & (PRIVATE_DATA_JOBS | PRIVATE_DATA_USAGE)) != 0,
          has_slurmdbd ? text(slurm_conf.slurm_conf) : "",
          text(slurm_conf.gres_plugins)};
}

// Also called at each reconfigure and log rotation, which mostly change nothing.
void configure() {
  const PluginSettings settings = current_settings();
  if (recorder != nullptr && settings == recorder->settings()) return;
  delete std::exchange(recorder, new Recorder(settings, write_log));
}

void choose_forward() {
  const std::string type = read_plugin_options(current_settings()).delivery.forward;
  if (forwarded != nullptr && forwarded->type() == type) return;
  delete std::exchange(forwarded, nullptr);
  if (!type.empty()) forwarded = new Forward(type);
}

// Always after our own part, and shielded apart from it, so that neither can fail the other.
template <typename Call>
int pass_on(Call call) noexcept {
  return shielded([&] {
    if (forwarded == nullptr) return;
    try {
      call(*forwarded);
      if (recorder != nullptr) recorder->delivery().forwarding().clear();
    } catch (const Error& problem) {
      if (recorder == nullptr) fail("{}: {}", forwarded->type(), problem.what());
      recorder->delivery().forwarding().raise(problem.what());
    }
  });
}

}  // namespace
}  // namespace gpuidx::slurm

using namespace gpuidx::slurm;

extern "C" {

// `gpuidx check` cannot load the plugin, and finds the release in this text.
extern const char plugin_name[] =
    "Job completion plugin that keeps GPU indices; " GPUIDX_BUILT_FOR SLURM_VERSION_STRING;
extern const char plugin_type[] = "jobcomp/gpuidx";
extern const uint32_t plugin_version = SLURM_VERSION_NUMBER;

int init() { return SLURM_SUCCESS; }

int fini() {
  shielded(stop);
  return shielded([] { delete std::exchange(forwarded, nullptr); });
}

int GPUIDX_SET_LOCATION {
  // sacct -c loads the plugin too, as whoever runs it.
  if (running_in_slurmctld()) shielded(configure);
  shielded(choose_forward);
  return pass_on([&](Forward& other) { other.set_location(GPUIDX_LOCATION); });
}

[[gnu::hot]] int GPUIDX_END_HOOK {
  if (job == nullptr) return SLURM_SUCCESS;
  shielded([job] {
    if (recorder == nullptr) configure();
    recorder->record(*job);
  });
  return pass_on([&](Forward& other) { other.record_end(job, GPUIDX_EVENT); });
}

#ifdef GPUIDX_HAS_START_HOOK
int jobcomp_p_record_job_start(job_record_t* job, uint32_t event) {
  return pass_on([&](Forward& other) { other.record_start(job, event); });
}
#endif

gpuidx::slurm::List jobcomp_p_get_jobs(slurmdb_job_cond_t* condition) {
  if (forwarded == nullptr)
    error("jobcomp/gpuidx: sacct -c has no column for GPUs; use `gpuidx jobs`");
  gpuidx::slurm::List jobs = nullptr;
  pass_on([&](Forward& other) { jobs = other.get_jobs(condition); });
  return jobs;
}

}  // extern "C"
