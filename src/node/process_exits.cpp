#include "node/process_exits.h"

#include <arpa/inet.h>
#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstring>

#include "node/best_effort.h"

namespace gpuidx::node {
namespace {

constexpr uint32_t kExitEvent = 0x80000000;  // the headers have moved its name
constexpr uint32_t kPayloadAt = NLMSG_HDRLEN + sizeof(cn_msg);
// Eight workers of some hundred threads each die within a second.
constexpr int kQueueBytes = 8 << 20;

// The kernel then keeps every fork, exec and clean exit to itself.
bool keep_failures_only(int socket) {
  sock_filter program[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kPayloadAt + offsetof(proc_event, what)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htonl(kExitEvent), 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
               kPayloadAt + offsetof(proc_event, event_data.exit.exit_code)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
      BPF_STMT(BPF_RET | BPF_K, 0)};
  const sock_fprog filter{std::size(program), program};
  return setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0;
}

bool subscribe_to_exits(int socket) {
  const sockaddr_nl group{AF_NETLINK, 0, 0, CN_IDX_PROC};
  const uint32_t operation = PROC_CN_MCAST_LISTEN;
  char message[kPayloadAt + sizeof operation] = {};
  const nlmsghdr outer{sizeof message, NLMSG_DONE, 0, 0, 0};
  cn_msg inner{};
  inner.id = {CN_IDX_PROC, CN_VAL_PROC};
  inner.len = sizeof operation;
  std::memcpy(message, &outer, sizeof outer);
  std::memcpy(message + NLMSG_HDRLEN, &inner, sizeof inner);
  std::memcpy(message + kPayloadAt, &operation, sizeof operation);
  return bind(socket, reinterpret_cast<const sockaddr*>(&group), sizeof group) == 0 &&
         send(socket, message, sizeof message, 0) > 0;
}

}  // namespace

ProcessExits::ProcessExits()
    : socket_(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_CONNECTOR)) {
  if (socket_ < 0 || !keep_failures_only(socket_) || !subscribe_to_exits(socket_)) {
    log(
        fmt::format("cannot see which of a task's workers dies first, as the kernel's process "
                    "connector refuses: {}",
                    std::strerror(errno)));
  }
  setsockopt(socket_, SOL_SOCKET, SO_RCVBUFFORCE, &kQueueBytes, sizeof kQueueBytes);
}

ProcessExits::~ProcessExits() { close(socket_); }

std::vector<ProcessExit> ProcessExits::take() {
  using namespace std::chrono;
  const auto booted =
      system_clock::now().time_since_epoch() - steady_clock::now().time_since_epoch();
  std::vector<ProcessExit> exits;
  has_overflowed_ = false;
  for (;;) {
    char message[kPayloadAt + sizeof(proc_event)] = {};
    sockaddr_nl sender{};
    socklen_t size = sizeof sender;
    if (recvfrom(socket_, message, sizeof message, 0, reinterpret_cast<sockaddr*>(&sender), &size) <
        0) {
      if (errno != ENOBUFS) return exits;
      has_overflowed_ = true;
    } else if (sender.nl_pid == 0) {  // the kernel itself
      proc_event event{};
      std::memcpy(&event, message + kPayloadAt, sizeof event);
      exits.push_back(
          {static_cast<uint32_t>(event.event_data.exit.process_tgid),
           event.event_data.exit.exit_code,
           duration_cast<milliseconds>(booted + nanoseconds(event.timestamp_ns)).count()});
    }
  }
}

}  // namespace gpuidx::node
