#include "support/shell.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "base/error.h"
#include "base/file.h"

namespace gpuidx::test {
namespace {

std::string required_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) fail("{} is not set; run the tests through test/run", name);
  return value;
}

}  // namespace

Result run(const std::string& command) {
  const Scratch scratch;
  // Criterion's workers pass on variables that would make a child think it is one of them.
  const std::string line =
      fmt::format("unset BXFI_MAP; exec bash -o pipefail {0}/command </dev/null >{0}/out 2>{0}/err",
                  scratch.path());
  scratch.write("command", command);
  const int status = std::system(line.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          read_file(scratch.path("out")).value_or(""), read_file(scratch.path("err")).value_or("")};
}

std::string output_of(const std::string& command) {
  Result result = run(command);
  if (result.status != 0) {
    fail("status {} from: {}\n{:.3000}{:.8000}", result.status, command, result.out, result.err);
  }
  if (ends_with(result.out, "\n")) result.out.pop_back();
  return result.out;
}

std::string shell_quote(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

Strings lines_of(std::string_view text) {
  if (ends_with(text, "\n")) text.remove_suffix(1);
  const auto lines = split(text, '\n');
  return {lines.begin(), lines.end()};
}

void wait_until(const std::string& what, const std::function<bool()>& holds, int seconds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
  for (std::chrono::milliseconds pause(10); !holds();) {
    if (std::chrono::steady_clock::now() > deadline) fail("gave up waiting until {}", what);
    std::this_thread::sleep_for(pause);
    pause = std::min(pause * 2, std::chrono::milliseconds(400));
  }
}

Time next_second() {
  const Time second = now() + 1;
  wait_until("the next second", [&] { return now() >= second; });
  return second;
}

std::string source_path(const std::string& relative) {
  return required_variable("GPUIDX_SOURCE") + "/" + relative;
}

std::string build_path(const std::string& relative) {
  return required_variable("GPUIDX_BUILD") + "/" + relative;
}

std::string stage_path(const std::string& relative) {
  return required_variable("GPUIDX_STAGE") + "/" + relative;
}

std::string opensearch_url() { return required_variable("GPUIDX_OPENSEARCH"); }

Result gpuidx(const std::string& arguments) {
  return run("unset GPUIDX_STORE; export TZ=UTC SLURM_CONF=/nonexistent GPUIDX_CONF=/dev/null; " +
             shell_quote(stage_path("bin/gpuidx")) + " " + arguments);
}

Scratch::Scratch() : path_(std::filesystem::temp_directory_path() / "gpuidx-scratch-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) fail_errno("create", path_);
  chmod(path_.c_str(), 0755);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Scratch::path(const std::string& relative) const {
  return relative.empty() ? path_ : path_ + "/" + relative;
}

std::string Scratch::write(const std::string& relative, std::string_view content) const {
  std::string file = path(relative);
  make_directories(file.substr(0, file.rfind('/')), 0755);
  replace_file(file, content, 0644);
  return file;
}

}  // namespace gpuidx::test
