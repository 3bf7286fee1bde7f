#include "cli/output/watch.h"

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <thread>

#include "base/error.h"
#include "base/local_time.h"
#include "base/warnings.h"

namespace gpuidx::cli {

Options watch_options() {
  return {
      {"watch", "", nullptr, "keep the answer up to date until interrupted"},
      {"interval|iterate", "i", "SECONDS", "how often; implies --watch", "10", {1, kDay}},
  };
}

int watch(const Arguments& arguments, const std::function<int()>& show) {
  const bool repeats = arguments.has("watch") || arguments.has("interval");
  if (!repeats || arguments.has("helpformat")) return show();
  const std::chrono::duration<double> interval(arguments.number("interval"));
  const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  // Held back until a round is complete, so that the old screen stands while the store is asked.
  static char frame[1 << 18];
  std::setvbuf(stdout, frame, _IOFBF, sizeof frame);
  for (bool is_first = true;; is_first = false) {
    if (is_terminal) {
      fmt::print("\x1b[H\x1b[2JEvery {:g} s, at {}. Ctrl-C ends it.\n\n", interval.count(),
                 format_local_time(now()));
    }
    try {
      show();
    } catch (const Error& error) {
      if (is_first) throw;
      warn(error.what());
    }
    if (std::fflush(stdout) != 0) fail_errno("write to", "standard output");
    std::this_thread::sleep_for(interval);
  }
}

}  // namespace gpuidx::cli
