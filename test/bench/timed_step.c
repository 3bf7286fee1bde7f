/* Two SPANK plugins that stand round another in plugstack.conf and add up the time between them:
 * its loading and each of its callbacks. The one built with LAST links to the first, and appends a
 * step's nanoseconds to the file that its argument names. */
#include <slurm/spank.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

SPANK_PLUGIN(timer, 1)

static int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

#ifdef LAST
extern int64_t *spent, started;

static int tick(void) {
  *spent += nanoseconds() - started;
  return 0;
}
#else
int64_t *spent, started; /* The sum is shared with the task. */

static int tick(void) {
  if (!spent) spent = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  started = nanoseconds();
  return 0;
}
#endif

__attribute__((constructor)) static void loaded(void) { tick(); }

int slurm_spank_init_post_opt(spank_t spank, int ac, char** argv) {
  (void)spank, (void)ac, (void)argv;
  return tick();
}
int slurm_spank_task_init(spank_t spank, int ac, char** argv) {
  (void)spank, (void)ac, (void)argv;
  return tick();
}
int slurm_spank_task_exit(spank_t spank, int ac, char** argv) {
  (void)spank, (void)ac, (void)argv;
  return tick();
}

int slurm_spank_exit(spank_t spank, int ac, char** argv) {
  (void)spank, (void)ac, (void)argv;
  tick();
  FILE* file = ac > 0 && spank_context() == S_CTX_REMOTE ? fopen(argv[0], "a") : NULL;
  if (file == NULL) return 0;
  fprintf(file, "%lld\n", (long long)*spent);
  return fclose(file);
}
