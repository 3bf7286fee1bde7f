#include "base/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/file.h"

namespace gpuidx {
namespace {

constexpr int64_t kCancelCheckMilliseconds = 100;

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
bool drain(Pipe& out, Pipe& log, int seconds, const std::atomic<bool>* cancelled) {
  using std::chrono::steady_clock;
  const auto deadline = steady_clock::now() + std::chrono::seconds(seconds);
  std::array<pollfd, 2> ends{{{out.reader(), POLLIN, 0}, {log.reader(), POLLIN, 0}}};
  std::array<char, 65536> bytes{};
  while (ends[0].fd >= 0 || ends[1].fd >= 0) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now());
    if (left.count() <= 0 || (cancelled != nullptr && *cancelled)) return false;
    const auto patience = std::min<int64_t>(left.count(), kCancelCheckMilliseconds);
    if (poll(ends.data(), ends.size(), static_cast<int>(patience)) <= 0) continue;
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

std::string answer_of(pid_t child, const std::string& peer, Pipe& out, Pipe& log, int seconds,
                      const std::atomic<bool>* cancelled = nullptr) {
  out.close_writer();
  log.close_writer();
  const bool finished = drain(out, log, seconds, cancelled);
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

Strings environment_with(const Strings& changes) {
  const auto name_of = [](std::string_view text) { return text.substr(0, text.find('=')); };
  Strings variables;
  for (char** each = environ; *each != nullptr; ++each) {
    const auto changes_it = [&](auto& change) { return name_of(change) == name_of(*each); };
    if (std::none_of(changes.begin(), changes.end(), changes_it)) variables.emplace_back(*each);
  }
  for (const std::string& change : changes) {
    if (contains(change, '=')) variables.push_back(change);
  }
  return variables;
}

// By the PATH that the program is to get, which posix_spawnp would not use.
std::string find_program(const std::string& name, const Strings& environment) {
  if (contains(name, '/')) return name;
  std::string_view path = "/bin:/usr/bin";
  for (const std::string_view variable : environment) {
    if (starts_with(variable, "PATH=")) path = variable.substr(5);
  }
  std::string file = find_in_directories(path, name, X_OK);
  if (file.empty()) fail("cannot run {}: it is not on PATH", name);
  return file;
}

std::vector<char*> pointers_to(Strings& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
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
  return answer_of(child, peer, out, log, seconds);
}

std::string run_program(Program program, int seconds, const std::atomic<bool>* cancelled) {
  const std::string& name = program.words.at(0);
  Strings environment = environment_with(program.environment);
  const std::string file = find_program(name, environment);
  const std::vector<char*> argv = pointers_to(program.words);
  const std::vector<char*> envp = pointers_to(environment);
  const std::unique_ptr<FILE, int (*)(FILE*)> input(fdopen(memfd_create("input", MFD_CLOEXEC), "r"),
                                                    std::fclose);
  const auto size = static_cast<ssize_t>(program.input.size());
  if (!input || pwrite(fileno(input.get()), program.input.data(), size, 0) != size) {
    fail_errno("write to", name);
  }
  Pipe out;
  Pipe log;

  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, fileno(input.get()), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&streams, out.writer(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&streams, (program.reports_on_stderr ? out : log).writer(),
                                   STDERR_FILENO);
  // It must not inherit the signals that we block or ignore.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, file.c_str(), &streams, &attributes, argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&streams);
  errno = error;
  if (error != 0) fail_errno("run", name);
  return answer_of(child, name, out, log, seconds, cancelled);
}

}  // namespace gpuidx
