#pragma once

// What must neither stop the collector nor hold it up.

#include <cstdio>
#include <future>
#include <string>
#include <thread>

#include "base/error.h"
#include "base/fault_log.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

namespace gpuidx::node {

// One line on standard error, which systemd keeps in the journal.
inline void log(const std::string& message) {
  std::fputs(("gpuidx-node: " + printable(message) + "\n").c_str(), stderr);
}

inline void log_any(Severity, const std::string& message) { log(message); }

// For /proc and /sys, where a process may be gone and a driver may refuse.
inline std::string read_or_empty(const std::string& path) {
  try {
    return read_file(path).value_or("");
  } catch (const Error&) {
    return "";
  }
}

inline void save_or_log(const std::string& path, const std::string& text) {
  try {
    replace_file(path, text);
  } catch (const Error& error) {
    log(error.what());
  }
}

// A record a line, as an earlier collector left them.
template <typename Visit>
void read_saved(const std::string& path, Visit visit) {
  try {
    const std::string text = read_file(path).value_or("");
    for (const std::string_view line : split(trim(text), '\n')) visit(json::parse(line));
  } catch (const Error& error) {
    log(fmt::format("ignoring the rest of {}: {}", path, error.what()));
  }
}

// Unlike std::async's, this future does not wait for work that is stuck.
template <typename Work>
auto in_background(Work work) {
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  return result;
}

}  // namespace gpuidx::node
