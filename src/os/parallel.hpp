// Spreads a loop over several threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <vector>

namespace gpuvet::os {

/// Calls `work` for each number under `count`, on up to `threads` threads. An exception comes out once all have ended.
inline void for_each_parallel(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> running(std::min(count, std::max<std::size_t>(threads, 1)));
  for (auto& thread : running) {
    thread = std::async(std::launch::async, [&] {
      for (auto index = next++; index < count; index = next++) work(index);
    });
  }
  for (auto& thread : running) thread.get();
}

}  // namespace gpuvet::os
