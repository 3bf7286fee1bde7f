#include "delivery/store_access.h"

#include <cstdlib>
#include <memory>

#include "base/error.h"
#include "base/private_data.h"
#include "base/subprocess.h"
#include "store/directory/store_root.h"

namespace gpuidx {
namespace {

constexpr Time kAskingPeriod = 30;
constexpr Time kAskingPeriodWhileUnknown = 4;
constexpr int kSlurmdbdPatience = 10;

// The commands that were installed with this slurmctld come first.
std::string path_of_slurm_commands() {
  const std::unique_ptr<char, void (*)(void*)> own(realpath("/proc/self/exe", nullptr), std::free);
  const char* path = std::getenv("PATH");
  return fmt::format("{0}:{0}/../bin:{1}", own ? parent_of(own.get()) : "/usr/sbin",
                     path != nullptr ? path : "/usr/bin");
}

// In a process of its own. slurmctld's connection has a lock that the scheduler takes too, and a
// second one would replace it.
std::string ask_for_private_data(const std::string& slurm_conf,
                                 const std::atomic<bool>& cancelled) {
  const std::string answer =
      run_program({{"sacctmgr", "show", "configuration"},
                   {"SLURM_CONF=" + slurm_conf, "PATH=" + path_of_slurm_commands()}},
                  kSlurmdbdPatience, &cancelled);
  return slurmdbd_private_data(answer);
}

}  // namespace

void keep_store_access(StoreOptions store, const std::string& slurm_conf, FaultLog& fault,
                       const std::atomic<bool>& cancelled, const std::function<bool()>& pause) {
  std::optional<bool>& may_be_open = store.world_readable;
  Time asked = 0;
  std::string why_unknown;
  do {
    if (std::abs(now() - asked) >= (may_be_open ? kAskingPeriod : kAskingPeriodWhileUnknown)) {
      try {
        may_be_open = !closes_store(ask_for_private_data(slurm_conf, cancelled));
      } catch (const Error& error) {
        why_unknown = error.what();  // an earlier answer stands
      }
      asked = now();
    }
    if (cancelled) return;
    try {
      directory::StoreRoot root(store);
      if (!may_be_open) {
        root.close_for_now();
        fail("it is closed until slurmdbd tells whether jobs are private: {}", why_unknown);
      }
      fault.clear();
    } catch (const Error& error) {
      fault.raise(error.what());
    }
  } while (pause());
}

}  // namespace gpuidx
