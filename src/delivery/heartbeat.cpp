#include "delivery/heartbeat.h"

#include <fcntl.h>

#include <utility>

#include "base/error.h"

namespace gpuidx {
namespace {

std::pair<Time, long> last_change(const File& file, Time plus = 0) {
  const timespec time = file.status().st_mtim;
  return {time.tv_sec + plus, time.tv_nsec};
}

}  // namespace

void beat(const spool::Spool& spool, Time grace) {
  // In place, which also works on a full disk.
  File(spool.heartbeat_file(), O_WRONLY | O_CREAT).write(fmt::format("{:02}\n", grace));
}

bool was_saved_after_last_beat(const spool::Spool& spool, const std::string& job_state) {
  try {
    // Opened, since NFS may answer a mere stat from its cache.
    const std::optional<File> saved = File::open_if_exists(job_state);
    if (!saved) return false;
    if (const std::optional<File> last = File::open_if_exists(spool.heartbeat_file())) {
      const Time grace = to_uint32(trim(last->read_at(0, 3))).value_or(kGraceWhileRunning);
      return last_change(*saved) > last_change(*last, grace);
    }
    // The first release kept no heartbeat.
    return last_change(*saved) >
           last_change(File(spool.status_file(), O_RDONLY), kStatusPeriod + kGraceWhileRunning);
  } catch (const Error&) {
    return true;
  }
}

}  // namespace gpuidx
