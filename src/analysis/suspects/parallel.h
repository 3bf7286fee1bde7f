#pragma once

#include <algorithm>
#include <functional>
#include <future>
#include <thread>
#include <vector>

namespace gpuidx::suspects {

// Calls `work(first, last)` on parts of 0 to `count`, on up to four threads.
inline void in_parallel(size_t count, const std::function<void(size_t, size_t)>& work) {
  const size_t parts = std::clamp<size_t>(std::thread::hardware_concurrency(), 1, 4);
  std::vector<std::future<void>> others;
  for (size_t part = 1; part < parts; ++part) {
    others.push_back(std::async(work, count * part / parts, count * (part + 1) / parts));
  }
  work(0, count / parts);
  for (std::future<void>& other : others) other.get();
}

}  // namespace gpuidx::suspects
