#pragma once

// What must neither stop the collector nor hold it up.

#include <future>
#include <thread>

#include "base/error.h"
#include "base/file.h"
#include "node/log.h"

namespace gpuidx::node {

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

// Unlike std::async's, this future does not wait for work that is stuck.
template <typename Work>
auto in_background(Work work) {
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  return result;
}

}  // namespace gpuidx::node
