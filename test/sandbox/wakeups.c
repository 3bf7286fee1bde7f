// Preloaded into the sandbox's Slurm programs. On a busy machine slurmctld 24.11 can miss the
// wake-up of its polling thread, with or without our plugin, and then never stops or reconfigures.
// A wait that ends each second lets it look again.
#include <stddef.h>
#include <sys/epoll.h>

enum { kLongestWaitMs = 1000 };

int epoll_wait(int epoll, struct epoll_event* events, int count, int timeout) {
  return epoll_pwait(epoll, events, count, timeout < 0 ? kLongestWaitMs : timeout, NULL);
}
