// The settings of the CPU's walk that depend on where the tensors are: in the cores' own caches, a shared one, or RAM.
#pragma once

#include <cstdint>

namespace axisflip::detail::host {

constexpr int64_t line_bytes = 64;

struct Tuning {
  /// A tile is walked once, so it need not fit a cache. Tiles are what threads share out.
  int64_t tile_bytes = 96 << 10;
  /// How many separate runs of the output a tile may write. Each keeps a page in the TLB.
  int64_t most_runs = 96;
  /// A strip is the part of a tile that is gathered at once.
  int64_t strip_bytes = 8 << 10;

  /// The cost model's cycles for each run that a strip writes, and for each contiguous block of a tile's output.
  int64_t run_cycles = 20, output_block_cycles = 200;
  /// Its cycles for a cache line that two streams share, and for each contiguous block of a tile's input.
  int64_t stream_cycles = 0, input_block_cycles = 60;

  /// Each thread's share of the tensor. It is 0 unless the threads should keep to their own parts of the output.
  int64_t share_bytes = 0;
  /// The cycles for each run of the output that two threads share, and for each cache line outside the thread's own
  /// part of the output. A parallel loop that reads the output next must fetch such a line from another core.
  int64_t shared_run_cycles = 300, foreign_line_cycles = 24;
  /// If this many bytes stay together, tiles follow the output and ignore the input's order.
  int64_t output_order_bytes = INT64_MAX;

  /// How many cache lines of the input are prefetched ahead of their use. 0 turns that off.
  int64_t lines_ahead = 0;
  /// Whether those come only as far as the second-level cache.
  bool prefetches_shallowly = false;
  bool prefetches_output = false;
  /// Whether the output is written past the caches, with non-temporal stores.
  bool streams = false;

  bool operator==(const Tuning&) const = default;
};

/// The threads that run a call.
struct Workers {
  int count;
  /// They belong to the caller's pool, so they will probably read the output next, each its own part of it.
  bool read_output_next;
};

/// The size from which a tensor is taken to be in RAM and not in a cache.
int64_t usual_large_bytes(Workers workers);

/// `large`: the tensors are in RAM. `may_stream`: nothing rules out non-temporal stores.
Tuning choose_tuning(int64_t bytes, Workers workers, bool large, bool may_stream);

}  // namespace axisflip::detail::host
