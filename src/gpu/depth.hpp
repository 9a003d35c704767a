// How much work each thread needs in flight to saturate a GPU's memory.
#pragma once

#include <cstdint>

namespace gpuvet::gpu {

/// How many 16-byte accesses each thread needs in flight to fill the memory: 1, 2 or 4. By Little's law, the bytes in
/// flight are the rate times the latency. More than that widens the window of DRAM that is open, and costs up to 4%.
constexpr unsigned access_depth(double peak_gb_per_s, std::int64_t resident_threads) {
  // What an access takes under load, with the start and end of its thread. It was fitted on parts of an H200.
  constexpr double latency_ns = 800;
  const double needed =
      peak_gb_per_s * latency_ns / 16 / static_cast<double>(resident_threads > 0 ? resident_threads : 1);
  if (needed > 2) return 4;
  return needed > 1 ? 2 : 1;
}

}  // namespace gpuvet::gpu
