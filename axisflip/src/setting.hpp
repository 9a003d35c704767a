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

/// The properties of a GPU that the planner's model is scaled by. These are an H100 SXM's, for a plan with no device.
struct Device {
  int64_t multiprocessors = 132;
  /// Of one SM.
  int64_t threads = 2048, shared_bytes = 228 << 10;
  int64_t cache_bytes = 50 << 20;
  double cycles_per_second = 1.98e9;
  /// Read plus written, in a large copy.
  double copy_bytes_per_second = 3.0e12;

  constexpr double bytes_per_cycle() const {
    return copy_bytes_per_second / cycles_per_second / static_cast<double>(multiprocessors);
  }
  /// Whether each SM has many more bytes to move in a cycle than an H100's, as an H200's has. Such a GPU needs more
  /// loads in flight, and has no cycles to spare.
  constexpr bool has_fast_memory() const { return bytes_per_cycle() >= 1.2 * Device().bytes_per_cycle(); }
  /// Whether a tensor and its output stay in the L2 cache, so that a launch's latency counts and DRAM does not.
  constexpr bool caches(int64_t tensor_bytes) const { return tensor_bytes <= cache_bytes / 2; }
  /// How many blocks an SM holds. Each takes 1 KiB more than it asks for.
  constexpr int64_t resident_blocks(int64_t block_threads, int64_t block_bytes) const {
    return std::max<int64_t>(1, std::min(threads / block_threads, shared_bytes / (block_bytes + 1024)));
  }
  bool operator==(const Device&) const = default;
};

struct Setting {
  Alignment pointers;
  /// The size of an output's element, for work that converts or computes. 0 for a plain move, whose elements the
  /// planner may split and join.
  int64_t output_bytes = 0;
  Device device;
  /// As in Scaling. Each store then waits for entries of the arrays too.
  bool has_terms = false;

  bool moves_bits() const { return output_bytes == 0; }
  int64_t output_bytes_for(int64_t input_bytes) const { return moves_bits() ? input_bytes : output_bytes; }
  bool operator==(const Setting&) const = default;
};

}  // namespace axisflip::detail
