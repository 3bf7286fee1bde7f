// jobcomp/timed: loads the plugin that GPUIDX_TIMED_PLUGIN names, and writes the nanoseconds of
// each of its end hooks as a line of GPUIDX_TIMED_OUTPUT. For Slurm 22.05 to 24.11.
#include <dlfcn.h>
#include <slurm/slurm_version.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

const char plugin_name[] = "Times another job completion plugin";
const char plugin_type[] = "jobcomp/timed";
const uint32_t plugin_version = SLURM_VERSION_NUMBER;

typedef int Hook(void*);

static void* inner;
static Hook* end_hook;
static FILE* output;

static int call(const char* name, void* argument) { return ((Hook*)dlsym(inner, name))(argument); }

static int64_t nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

int init(void) {
  inner = dlopen(getenv("GPUIDX_TIMED_PLUGIN"), RTLD_LAZY);
  output = fopen(getenv("GPUIDX_TIMED_OUTPUT"), "we");
  if (inner == NULL || output == NULL) return -1;
  setlinebuf(output);
  end_hook = (Hook*)dlsym(inner, "jobcomp_p_log_record");
  return call("init", NULL);
}

int fini(void) { return call("fini", NULL); }

int jobcomp_p_set_location(void* location) { return call("jobcomp_p_set_location", location); }

void* jobcomp_p_get_jobs(void* condition) {
  (void)condition;
  return NULL;
}

int jobcomp_p_log_record(void* job) {
  const int64_t start = nanoseconds();
  const int result = end_hook(job);
  fprintf(output, "%lld\n", (long long)(nanoseconds() - start));
  return result;
}
