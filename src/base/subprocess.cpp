#include "base/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include <sys/mman.h>
#include "base/error.h"
#include "base/text.h"

namespace gpuidx {
namespace {

class Pipe {
 public:
  Pipe() {
    if (pipe2(ends_.data(), O_CLOEXEC) != 0) fail_errno("open", "a pipe");
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    close(ends_[0]);
    close_writer();
  }

  int reader() const { return ends_[0]; }
  int writer() const { return ends_[1]; }
  void close_writer() {
    if (ends_[1] >= 0) close(std::exchange(ends_[1], -1));
  }

  std::string received;

 private:
  std::array<int, 2> ends_{};
};

[[noreturn]] void be_child(const Pipe& out, const Pipe& log,
                           const std::function<std::string()>& work) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) std::signal(number, SIG_DFL);
  dup2(out.writer(), STDOUT_FILENO);
  dup2(log.writer(), STDERR_FILENO);
  close(out.reader());
  try {
    const std::string result = work();
    std::fwrite(result.data(), 1, result.size(), stdout);
    _exit(std::fflush(stdout) == 0 ? 0 : 1);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "\n%s\n", error.what());
    _exit(1);
  }
}

// False if the time ran out before the child closed both.
bool drain(Pipe& out, Pipe& log, int seconds) {
  using std::chrono::steady_clock;
  const auto deadline = steady_clock::now() + std::chrono::seconds(seconds);
  std::array<pollfd, 2> ends{{{out.reader(), POLLIN, 0}, {log.reader(), POLLIN, 0}}};
  std::array<char, 65536> bytes{};
  while (ends[0].fd >= 0 || ends[1].fd >= 0) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now());
    if (left.count() <= 0) return false;
    if (poll(ends.data(), ends.size(), static_cast<int>(left.count())) <= 0) continue;
    for (pollfd& end : ends) {
      if (end.revents == 0) continue;
      const ssize_t count = TEMP_FAILURE_RETRY(read(end.fd, bytes.data(), bytes.size()));
      if (count <= 0) {
        end.fd = -1;
      } else {
        (end.fd == out.reader() ? out : log).received.append(bytes.data(), count);
      }
    }
  }
  return true;
}

}  // namespace

std::string in_child(const std::string& peer, int seconds,
                     const std::function<std::string()>& work) {
  Pipe out;
  Pipe log;
  std::fflush(nullptr);  // or the child would print it again
  const pid_t child = fork();
  if (child < 0) fail_errno("start a process to ask", peer);
  if (child == 0) be_child(out, log, work);
  out.close_writer();
  log.close_writer();
  const bool finished = drain(out, log, seconds);
  if (!finished) kill(child, SIGKILL);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (!finished) fail("{} did not answer within {} s", peer, seconds);
  if (WIFSIGNALED(status)) fail("asking {} ended with signal {}", peer, WTERMSIG(status));
  if (status != 0) {
    const std::string_view said = trim(log.received.empty() ? out.received : log.received);
    fail("cannot ask {}: {:.400}", peer, said.substr(said.rfind('\n') + 1));
  }
  return std::move(out.received);
}

std::string run_program(Program program, int seconds) {
  std::vector<char*> argv;
  for (std::string& word : program.words) argv.push_back(word.data());
  argv.push_back(nullptr);
  return in_child(program.words.at(0), seconds, [&]() -> std::string {
    for (std::string& variable : program.environment) putenv(variable.data());
    if (program.reports_on_stderr) dup2(STDOUT_FILENO, STDERR_FILENO);
    if (program.input) {
      const int input = memfd_create("input", 0);
      const auto size = static_cast<ssize_t>(program.input->size());
      if (pwrite(input, program.input->data(), size, 0) != size) fail_errno("write to", argv[0]);
      dup2(input, STDIN_FILENO);
    }
    execvp(argv[0], argv.data());
    fail_errno("run", argv[0]);
  });
}

}  // namespace gpuidx
