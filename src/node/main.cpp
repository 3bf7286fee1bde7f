#include <fcntl.h>
#include <sys/file.h>

#include <csignal>
#include <cstdlib>

#include "base/error.h"
#include "base/file.h"
#include "base/warnings.h"
#include "node/best_effort.h"
#include "node/collector.h"

namespace gpuidx::node {
namespace {

constexpr int kNoDriver = 3;

File lock_state(const std::string& directory) {
  make_directories(directory);
  File lock(directory + "/lock", O_WRONLY | O_CREAT);
  if (flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0) {
    fail("another gpuidx-node is using {}", directory);
  }
  return lock;
}

// Until the clock's next multiple of the period, which it returns; nothing if a signal comes first.
std::optional<Time> sleep_until_round(Time period, const sigset_t& signals) {
  using std::chrono::nanoseconds;
  const nanoseconds length = std::chrono::seconds(period);
  const auto clock = [] { return std::chrono::system_clock::now().time_since_epoch(); };
  const int64_t left = nanoseconds(length - clock() % length).count();
  const timespec wait{left / 1'000'000'000, left % 1'000'000'000};
  if (sigtimedwait(&signals, nullptr, &wait) > 0) return std::nullopt;
  // Rounded, since the sleep's clock and this one drift apart.
  return std::chrono::floor<std::chrono::seconds>(clock() + std::chrono::milliseconds(100)).count();
}

int run_daemon(NodeSettings settings) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  // Before the driver's library starts threads, which inherit the mask.
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  CardSearch search(settings.sysfs);
  Devices cards = search.find_new(now());
  if (cards.empty() && !search.awaits_driver()) {
    log("no GPU driver, so nothing to measure. " + search.absences());
    return kNoDriver;
  }
  if (search.awaits_driver()) log("waiting for a GPU driver. " + search.absences());
  while (cards.empty()) {
    if (!sleep_until_round(1, signals)) return 0;
    cards = search.find_new(now());
  }
  find_site(settings);
  const File lock = lock_state(settings.state_directory);
  log(fmt::format("measuring {} cards of {} for {}", cards.size(), settings.node,
                  settings.site.store.shown()));
  Collector collector(settings, std::move(search), std::move(cards));
  while (const auto time = sleep_until_round(settings.period, signals)) collector.run_round(*time);
  collector.finish();
  return 0;
}

}  // namespace
}  // namespace gpuidx::node

int main(int argc, char** argv) {
  gpuidx::occupy_standard_streams();
  int status = 1;
  try {
    const auto settings = gpuidx::node::read_settings({argv + 1, argv + argc});
    status = settings ? gpuidx::node::run_daemon(*settings) : 0;
  } catch (const std::exception& error) {
    gpuidx::node::log(error.what());
  }
  // Without destructors: a thread may be stuck in the driver's library.
  std::fflush(stdout);
  std::_Exit(status);
}
