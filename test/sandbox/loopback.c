// Preloaded into the sandbox's Slurm programs, which offer no setting to listen on loopback only.
// With GPUIDX_AS_BACKUP set, the program is the host "backup", at 127.0.0.2.
#define _GNU_SOURCE
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

static int is_backup(void) { return getenv("GPUIDX_AS_BACKUP") != NULL; }

int bind(int socket, __CONST_SOCKADDR_ARG address, socklen_t size) {
  const struct sockaddr* target = address.__sockaddr__;
  struct sockaddr_in loopback;
  if (target->sa_family == AF_INET && size >= sizeof loopback) {
    loopback = *address.__sockaddr_in__;
    loopback.sin_addr.s_addr = htonl(INADDR_LOOPBACK + is_backup());
    target = (const struct sockaddr*)&loopback;
  }
  return (int)syscall(SYS_bind, socket, target, size);
}

int gethostname(char* name, size_t size) {
  struct utsname host;
  if (uname(&host) != 0) return -1;
  snprintf(name, size, "%s", is_backup() ? "backup" : host.nodename);
  return 0;
}
