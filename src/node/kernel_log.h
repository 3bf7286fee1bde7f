#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/utc.h"

// Xids 79, 119 and 120 may come as no event of NVML's, but the driver always logs them.
namespace gpuidx::node {

struct LoggedXid {
  std::string pci_address;  // as in Identity
  uint32_t xid = 0;
  Time time = 0;
  std::optional<uint32_t> pid = {};
  std::string detail = {};  // of an NVLink error: "fatal" or "not fatal"
};

// Reads one record of /dev/kmsg. Its times count from `clock_start`. Nothing unless it is an Xid
// that the kernel itself has logged.
std::optional<LoggedXid> parse_kernel_record(std::string_view record, Time clock_start);

class KernelLog {
 public:
  // Says in the log if it cannot be read, and then tells of no Xid.
  explicit KernelLog(const std::string& path);

  // Those since the last call. The first call has all that the kernel still remembers.
  std::vector<LoggedXid> take();

 private:
  std::optional<File> file_;
  std::string unread_;
};

// Most Xids come both ways, a moment apart. Does no I/O.
class XidMerger {
 public:
  // Takes what each source told of one card in a round, and returns what neither had told before.
  std::vector<uint32_t> merge(const std::vector<uint32_t>& from_nvml,
                              const std::vector<LoggedXid>& logged, Time time);

 private:
  struct Burst {
    size_t from_nvml = 0;
    size_t logged = 0;
    size_t passed = 0;
    Time last = 0;
  };

  std::map<uint32_t, Burst> bursts_;  // by Xid
};

}  // namespace gpuidx::node
