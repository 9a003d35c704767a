// These values were chosen on 16 cores of a Sapphire Rapids Xeon, and on two cores of an AMD EPYC.
#include "host/tuning.hpp"

#include <unistd.h>

#include <algorithm>

namespace axisflip::detail::host {
namespace {

/// Up to this size for each thread, the input and the output both fit the second-level caches.
constexpr int64_t private_cache_bytes = 768 << 10;
/// The reported size may be the sum over an EPYC's dies, of which a core reaches only its own.
constexpr int64_t most_shared_cache_per_thread = 32 << 20;
/// Threads that read the output next need more, so that their parts of it end nearer to where that loop's do.
constexpr int64_t tiles_per_thread = 6, tiles_per_reading_thread = 16, least_tile_bytes = 12 << 10;

bool is_intel() {
#ifdef __x86_64__
  return __builtin_cpu_is("intel");
#else
  return false;
#endif
}

}  // namespace

int64_t usual_large_bytes(Workers workers) {
  // A Xeon's shared cache is hardly faster than RAM. An EPYC's core has 32 MiB of a fast one, for both tensors.
  const int64_t least_mib = is_intel() ? 8 : 16;
  const int64_t usual = std::max<int64_t>(least_mib, 2 + 2 * workers.count) << 20;
  if (!workers.read_output_next) return usual;
  // The next reader gains if the output stays in the shared cache, half of which the input takes.
  static const int64_t shared_cache_bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
  return std::max(usual, std::min(shared_cache_bytes, workers.count * most_shared_cache_per_thread) / 2);
}

Tuning choose_tuning(int64_t bytes, Workers workers, bool large, bool may_stream) {
  const int threads = workers.count;
  Tuning tuning;
  if (large && may_stream) {
    tuning = {.most_runs = 512,
              .strip_bytes = 4 << 10,
              .run_cycles = 40,
              .output_block_cycles = 0,
              .stream_cycles = 300,
              .input_block_cycles = 300,
              .streams = true};
  }
  const bool keeps_parts = threads > 1 && workers.read_output_next && !tuning.streams;
  const int64_t tiles = threads * (keeps_parts ? tiles_per_reading_thread : tiles_per_thread);
  if (threads > 1) tuning.tile_bytes = std::clamp(bytes / tiles, least_tile_bytes, tuning.tile_bytes);
  if (keeps_parts) {
    tuning.share_bytes = bytes / threads;
    tuning.output_order_bytes = line_bytes;
    // Each core may then keep its own copy of the input that it shares, so short pieces of it cost little.
    if (bytes <= threads * private_cache_bytes / 2) tuning.input_block_cycles = 8;
  }
  // A Xeon needs prefetches to keep its caches busy. On an EPYC they help only for tensors in RAM.
  if (large || (is_intel() && bytes > threads * private_cache_bytes)) tuning.lines_ahead = 192;
  tuning.prefetches_shallowly = is_intel();
  tuning.prefetches_output = !tuning.streams && (large || is_intel());
  return tuning;
}

}  // namespace axisflip::detail::host
