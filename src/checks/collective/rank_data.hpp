// What each rank sends, and what each must then hold. Values are whole floats, so a sum is exact in any order, for up
// to 15,000 ranks.
#pragma once

#include <cstdint>

#include "gpu/tally.hpp"

namespace gpuvet::checks {

struct RankData {
  std::uint64_t seed = 0;
  /// Whether the values are to be added up, and must be small.
  bool summed = false;
  int ranks = 0;
};

/// Where the elements of a view came from.
struct RankOrigin {
  /// Unless they are sums over all ranks, or `chunk` is set.
  int rank = 0;
  /// The place of the first element in its sender's input.
  std::size_t first = 0;
  /// Where it is not 0, each run of this many elements came from the next rank.
  std::size_t chunk = 0;
};

void fill_rank_input(gpu::View input, RankData data, int rank, cudaStream_t stream);
/// Tallies elements.
void verify_rank_output(gpu::View output, RankData data, RankOrigin origin, gpu::Tally* tally, cudaStream_t stream);

}  // namespace gpuvet::checks
