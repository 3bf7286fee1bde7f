// Preloaded into the sandbox's Slurm programs, which offer no setting to listen on loopback only.
#define _GNU_SOURCE
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, __CONST_SOCKADDR_ARG address, socklen_t size) {
  const struct sockaddr* target = address.__sockaddr__;
  struct sockaddr_in loopback;
  if (target->sa_family == AF_INET && size >= sizeof loopback) {
    loopback = *address.__sockaddr_in__;
    loopback.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    target = (const struct sockaddr*)&loopback;
  }
  return (int)syscall(SYS_bind, socket, target, size);
}
