// Tells gpuidx-node who holds which GPUs, and how each step ended.
// Every callback succeeds, since a failure could end a job or drain the node.

#include <sys/mman.h>

#include <cerrno>
#include <cinttypes>
#include <cstring>
#include <ctime>

#include "node/step_files.h"
#include "plugins/spank/gpuidx/node_files.h"

// spank.h leaves its callbacks and its constants to the language's linkage.
extern "C" {
#include <slurm/spank.h>

extern const char plugin_name[], plugin_type[];
extern const unsigned int plugin_version, spank_plugin_version;
SPANK_PLUGIN(gpuidx, 1)
}

namespace gpuidx::spank {
namespace {

// A slurmstepd runs one step.
struct WatchedStep {
  NodeFiles files;
  JobHold hold;
  uint32_t job = 0;
  uint32_t number = 0;
  int64_t start = 0;  // in milliseconds; 0 if the step is not to be recorded
  int64_t end = 0;    // of its last task
  GpuSet gpus;

  // Shared with the tasks, which lose it when they become the user's program.
  TaskView* tasks = nullptr;
  uint32_t task_count = 0;
  char* device_list = nullptr;

  // Of the first task to fail.
  int failed_status = 0;
  int failed_task = -1;
  uint32_t failed_rank = 0;
  int64_t failed_at = 0;
};
WatchedStep watched;

int64_t milliseconds_now() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return int64_t{time.tv_sec} * 1000 + time.tv_nsec / 1'000'000;
}

const char* jobs_directory(int count, char** arguments) {
  constexpr char kKey[] = "jobs-dir=";
  const char* directory = "/run/gpuidx-node";
  for (int i = 0; i < count; ++i) {
    if (std::strncmp(arguments[i], kKey, sizeof kKey - 1) == 0) {
      directory = arguments[i] + sizeof kKey - 1;
    } else if (spank_context() == S_CTX_JOB_SCRIPT) {
      slurm_error("gpuidx: ignoring '%s' in plugstack.conf; only jobs-dir=DIR is known",
                  arguments[i]);
    }
  }
  return directory;
}

void report_fault(const char* effect, const NodeFiles& files) {
  slurm_info("gpuidx: %s: cannot write in %s: %s", effect, files.path(), std::strerror(errno));
}

// Around the Prolog and the Epilog, the process's environment is the one that slurmd gives them.
void note_hold(spank_t spank, const char* directory, bool begins) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
  };
  const char* node = variable("SLURMD_NODENAME");
  const char* gpus = variable("SLURM_JOB_GPUS");
  uint32_t job = 0;
  if (*node == '\0' || spank_get_item(spank, S_JOB_ID, &job) != ESPANK_SUCCESS) return;
  NodeFiles files;
  if (files.locate(directory, node)) files.remove_holds(job);
  if (begins && *gpus != '\0' &&
      !files.write_hold(job, variable("SLURM_JOB_USER"), gpus, variable("CUDA_VISIBLE_DEVICES"))) {
    report_fault("a job is not measured", files);
  }
}

GpuSet gpus_in(spank_t spank, const char* variable) {
  char text[GpuSet::kTextSize];
  const bool is_set = spank_getenv(spank, variable, text, sizeof text) == ESPANK_SUCCESS;
  return is_set ? GpuSet::parse(text) : GpuSet();
}

// A step's SLURMD_NODENAME is still the user's here. slurmstepd has set this, to
// SWITCH.SWITCH.NODE.
bool locate_node(spank_t spank, const char* directory) {
  char address[PATH_MAX];
  if (spank_getenv(spank, "SLURM_TOPOLOGY_ADDR", address, sizeof address) != ESPANK_SUCCESS) {
    return false;
  }
  // A node's name may have dots of its own.
  for (const char* node = address; *node == '.' || !watched.files.locate(directory, node); ++node) {
    node = std::strchr(node, '.');
    if (node == nullptr) return false;
  }
  return true;
}

void begin_step(spank_t spank, const char* directory) {
  if (spank_get_item(spank, S_JOB_ID, &watched.job) != ESPANK_SUCCESS ||
      spank_get_item(spank, S_JOB_STEPID, &watched.number) != ESPANK_SUCCESS ||
      watched.number == node::kExternStep || !locate_node(spank, directory)) {
    return;
  }
  // Where a job has GPUs, Slurm has just set or removed the variable of this kind of step. The
  // other one, and both on a node without GPUs, are whatever the user likes.
  watched.hold = watched.files.read_hold(watched.job);
  if (watched.hold.gpus.is_empty()) return;
  const bool has_all =
      watched.number == node::kBatchStep || watched.number == node::kInteractiveStep;
  watched.gpus = gpus_in(spank, has_all ? "SLURM_JOB_GPUS" : "SLURM_STEP_GPUS");
  watched.start = milliseconds_now();

  // Slurm 24.11 tells the Prolog only one type of a job's GPUs.
  if (const GpuSet more = watched.gpus.without(watched.hold.gpus); !more.is_empty()) {
    const GpuSet free = more.without(watched.files.held_by_others(watched.job));
    watched.gpus = watched.gpus.without(more).with(free);
    if (!free.is_empty() && !watched.files.add_to_hold(watched.hold, free)) {
      report_fault("some of a job's GPUs are not measured", watched.files);
    }
  }

  uint32_t count = 0;
  if (has_all || spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &count) != ESPANK_SUCCESS) return;
  void* shared = mmap(nullptr, count * sizeof(TaskView), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return;
  watched.tasks = static_cast<TaskView*>(shared);
  watched.task_count = count;
  watched.device_list = watched.files.read_device_list();
}

// Its place among the step's tasks on this node; -1 if it has no TaskView.
int task_place(spank_t spank) {
  int task = -1;
  spank_get_item(spank, S_TASK_ID, &task);
  return static_cast<uint32_t>(task) < watched.task_count ? task : -1;
}

void begin_task(spank_t spank) {
  const int task = task_place(spank);
  if (task < 0) return;
  watched.tasks[task] = {gpus_in(spank, "SLURM_STEP_GPUS"),
                         denied_gpus(watched.device_list, watched.gpus)};
}

void end_task(spank_t spank) {
  int status = 0;
  if (spank_get_item(spank, S_TASK_EXIT_STATUS, &status) != ESPANK_SUCCESS) return;
  watched.end = milliseconds_now();
  if (status == 0 || watched.failed_status != 0) return;
  watched.failed_status = status;
  watched.failed_at = watched.end;
  watched.failed_task = task_place(spank);
  spank_get_item(spank, S_TASK_GLOBAL_ID, &watched.failed_rank);
}

void end_step() {
  // A step that never ran a task has neither succeeded nor failed on its GPUs.
  if (watched.start == 0 || watched.end == 0) return;
  const GpuSet own = watched.failed_task < 0 ? GpuSet()
                                             : own_gpus(watched.gpus, watched.tasks,
                                                        watched.task_count, watched.failed_task);
  char line[2 * GpuSet::kTextSize + sizeof(JobHold) + 256];
  // The first newline ends what a full disk may have left of the line before.
  std::snprintf(
      line, sizeof line,
      "\n%s\t%s\t%u\t%u\t%s\t%" PRId64 "\t%" PRId64 "\t%s\t%d\t%" PRId64 "\t%u\t%s\tend\n",
      node::kStepLineMark, watched.hold.file, watched.job, watched.number, watched.hold.user,
      watched.start / 1000, watched.end / 1000, watched.gpus.text().chars, watched.failed_status,
      watched.failed_at, watched.failed_rank, own.text().chars);
  if (!watched.files.log_step(line, watched.failed_status != 0)) {
    report_fault("a step is not recorded", watched.files);
  }
}

}  // namespace
}  // namespace gpuidx::spank

int slurm_spank_job_prolog(spank_t spank, int ac, char** argv) {
  gpuidx::spank::note_hold(spank, gpuidx::spank::jobs_directory(ac, argv), true);
  return ESPANK_SUCCESS;
}

int slurm_spank_job_epilog(spank_t spank, int ac, char** argv) {
  gpuidx::spank::note_hold(spank, gpuidx::spank::jobs_directory(ac, argv), false);
  return ESPANK_SUCCESS;
}

int slurm_spank_init_post_opt(spank_t spank, int ac, char** argv) {
  if (spank_context() == S_CTX_REMOTE) {
    gpuidx::spank::begin_step(spank, gpuidx::spank::jobs_directory(ac, argv));
  }
  return ESPANK_SUCCESS;
}

int slurm_spank_task_init(spank_t spank, int /*ac*/, char** /*argv*/) {
  gpuidx::spank::begin_task(spank);
  return ESPANK_SUCCESS;
}

int slurm_spank_task_exit(spank_t spank, int /*ac*/, char** /*argv*/) {
  gpuidx::spank::end_task(spank);
  return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t /*spank*/, int /*ac*/, char** /*argv*/) {
  gpuidx::spank::end_step();
  return ESPANK_SUCCESS;
}
