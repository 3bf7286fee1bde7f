#pragma once

// Free of Criterion, so that benchmarks can use it too. Failures are Errors.

#include <functional>
#include <string>

#include "base/text.h"
#include "base/utc.h"

namespace gpuidx::test {

struct Result {
  int status = 0;
  std::string out;
  std::string err;
};

// Runs a bash command line, with pipefail.
Result run(const std::string& command);

// Its standard output without the last newline. Throws, with all its output, if it fails.
std::string output_of(const std::string& command);

std::string shell_quote(std::string_view text);
Strings lines_of(std::string_view text);

// Polls until the condition holds. Its limit only ends a test that would hang.
void wait_until(const std::string& what, const std::function<bool()>& holds, int seconds = 120);

// Waits for the clock's next second, and returns it.
Time next_second();

// These come from test/run. A test never skips for lack of one: it throws.
std::string source_path(const std::string& relative);  // GPUIDX_SOURCE
std::string build_path(const std::string& relative);   // GPUIDX_BUILD: test programs
std::string stage_path(const std::string& relative);   // GPUIDX_STAGE: what is installed
std::string opensearch_url();                          // GPUIDX_OPENSEARCH

// Runs the staged gpuidx as on a machine without Slurm, in UTC. `arguments` go through the shell.
Result gpuidx(const std::string& arguments);

// A directory that is removed with the object.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  std::string path(const std::string& relative = "") const;

  // Creates or replaces a file, with its directories, and returns its path.
  std::string write(const std::string& relative, std::string_view content) const;

 private:
  std::string path_;
};

}  // namespace gpuidx::test
