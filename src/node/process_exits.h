#pragma once

#include <cstdint>
#include <vector>

namespace gpuidx::node {

struct ProcessExit {
  uint32_t pid = 0;
  uint32_t wait_status = 0;
  int64_t time = 0;  // in milliseconds
};

// The processes of this machine that end with a status other than 0. Only a parent can wait for a
// process, so this listens to the kernel's process connector, which may need CAP_NET_ADMIN.
class ProcessExits {
 public:
  // Says in the log if the kernel refuses, and then tells of none.
  ProcessExits();
  ProcessExits(const ProcessExits&) = delete;
  ProcessExits& operator=(const ProcessExits&) = delete;
  ~ProcessExits();

  // Those since the last call, in order. A process is told of once for each of its threads.
  std::vector<ProcessExit> take();

  // Whether the last call's may lack some, because too many came at once.
  bool has_overflowed() const { return has_overflowed_; }

 private:
  int socket_;
  bool has_overflowed_ = false;
};

}  // namespace gpuidx::node
