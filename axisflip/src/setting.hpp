// What a plan depends on, apart from its problem.
#pragma once

#include <algorithm>
#include <cstdint>

namespace axisflip::detail {

/// No larger alignment is told apart. cudaMalloc gives this much.
constexpr int64_t widest_alignment = 256;

struct Alignment {
  int64_t input = widest_alignment, output = widest_alignment;
  bool operator==(const Alignment&) const = default;
};

/// The figures of a GPU that the planner's model is scaled by. These are an H100 SXM's, for a plan with no device.
struct Device {
  int64_t multiprocessors = 132;
  /// Of one multiprocessor.
  int64_t threads = 2048, shared_bytes = 228 << 10;
  int64_t cache_bytes = 50 << 20;
  double cycles_per_second = 1.98e9;
  /// Read plus written, in a large copy.
  double copy_bytes_per_second = 3.0e12;

  constexpr double bytes_per_cycle() const {
    return copy_bytes_per_second / cycles_per_second / static_cast<double>(multiprocessors);
  }
  /// How many blocks a multiprocessor holds. Each takes 1 KiB more than it asks for.
  constexpr int64_t resident_blocks(int64_t block_threads, int64_t block_bytes) const {
    return std::max<int64_t>(1, std::min(threads / block_threads, shared_bytes / (block_bytes + 1024)));
  }
  bool operator==(const Device&) const = default;
};

enum class Work {
  /// Lets the planner split and join elements.
  moving,
  /// A conversion or scaling that every kernel has.
  common,
  other
};

struct Setting {
  Alignment pointers;
  Work work = Work::moving;
  /// The size of an output's element; 0 where the work is moving.
  int64_t output_bytes = 0;
  Device device;
  bool operator==(const Setting&) const = default;
};

}  // namespace axisflip::detail
