// The floor of any hook whose record outlives kill -9: one append, of a usual record's size.
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static int file;

int init(void) {
  file = open(getenv("GPUIDX_APPENDED"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  return file < 0 ? -1 : 0;
}

int fini(void) { return close(file); }

int jobcomp_p_set_location(void* location) {
  (void)location;
  return 0;
}

int jobcomp_p_log_record(void* job) {
  static char record[900] = "{";
  (void)job;
  return write(file, record, sizeof record) < 0 ? -1 : 0;
}
