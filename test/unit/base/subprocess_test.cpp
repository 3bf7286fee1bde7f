#include "base/subprocess.h"

#include <unistd.h>

#include <csignal>

#include "base/error.h"
#include "cluster/slurm_conf.h"
#include "support/check.h"

namespace gpuidx::test {

Test(child, returns_more_than_a_pipe_holds_whatever_is_logged) {
  const std::string large(1 << 20, 'x');
  const auto work = [&] {
    std::fputs(large.c_str(), stderr);
    return large + "y";
  };
  require(in_child("peer", 60, work) == large + "y", "the answer comes back whole");
}

Test(child, turns_every_bad_end_into_an_error) {
  const auto ask = [](const std::function<void()>& action, int seconds = 60) {
    in_child("peer", seconds, [&] { return action(), std::string(); });
  };
  require_error([&] { ask([] { fail("no {}", "luck"); }); }, "cannot ask peer: no luck");
  require_error([&] { ask([] { std::fputs("error: a\nfatal: b\n", stderr), _exit(1); }); },
                "cannot ask peer: fatal: b");
  require_error([&] { ask([] { raise(SIGKILL); }); }, "signal 9");
  require_error([&] { ask(pause, 0); }, "peer did not answer within 0 s");
}

Test(program, gets_its_input_and_environment_and_is_found_on_its_own_path) {
  setenv("GONE", "1", 1);
  setenv("PATH", "/nowhere", 1);
  require_equal(run_program({{"sh", "-c", "cat; echo \"$NEW${GONE:-}\""},
                             {"PATH=/usr/bin:/bin", "NEW=new", "GONE"},
                             false,
                             "input "},
                            60),
                "input new\n");
  require_error([] { run_program({{"sh"}}, 60); }, "cannot run sh: it is not on PATH");
  const std::atomic<bool> cancelled{true};
  require_error([&] { run_program({{"/bin/sleep", "1000"}}, 1000, &cancelled); }, "did not answer");
}

Test(child, takes_its_patience_from_the_environment) {
  setenv("GPUIDX_SLURM_TIMEOUT", "3", 1);
  require_equal(slurm_timeout_seconds(), 3);
  setenv("GPUIDX_SLURM_TIMEOUT", "soon", 1);
  require_error(slurm_timeout_seconds, "'soon'");
}

}  // namespace gpuidx::test
