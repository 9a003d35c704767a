#include "checks/collective/rank_data.hpp"

#include "gpu/device.cuh"

namespace gpuvet::checks {
namespace {

constexpr unsigned rank_weights = 127;

/// Linear in the rank's weight, so that the sum over all ranks takes one step.
__device__ float weighted_value(RankData data, std::size_t place, unsigned ranks, unsigned weight) {
  const auto noise = static_cast<unsigned>(gpu::scramble((data.seed << 40U) + place) >> 32U);
  return static_cast<float>(ranks * (1 + noise % 64) + weight * (1 + noise / 64 % 8));
}

__device__ float rank_value(RankData data, unsigned rank, std::size_t place) {
  if (data.summed) return weighted_value(data, place, 1, 1 + rank % rank_weights);
  return static_cast<float>(gpu::scramble(gpu::scramble((data.seed << 40U) + place) + rank) >> 40U);
}

__global__ void rank_fill_kernel(float* input, std::size_t count, RankData data, unsigned rank) {
  if (const auto place = gpu::thread_number(); place < count) input[place] = rank_value(data, rank, place);
}

__global__ void rank_verify_kernel(const float* output, std::size_t count, RankData data, RankOrigin origin,
                                   unsigned all_weights, gpu::Tally* tally) {
  const auto place = gpu::thread_number();
  if (place >= count) return;
  float expected = 0;
  if (data.summed) {
    expected = weighted_value(data, origin.first + place, data.ranks, all_weights);
  } else if (origin.chunk > 0) {
    expected = rank_value(data, place / origin.chunk, origin.first + place % origin.chunk);
  } else {
    expected = rank_value(data, origin.rank, origin.first + place);
  }
  if (__float_as_uint(output[place]) != __float_as_uint(expected)) atomicAdd(&tally->wrong, 1);
  gpu::note_checked(tally, count);
}

}  // namespace

void fill_rank_input(gpu::View input, RankData data, int rank, cudaStream_t stream) {
  rank_fill_kernel<<<gpu::blocks_for(input.bytes / 4, 256), 256, 0, stream>>>(input.as<float>(), input.bytes / 4, data,
                                                                              rank);
  gpu::check_launch();
}

void verify_rank_output(gpu::View output, RankData data, RankOrigin origin, gpu::Tally* tally, cudaStream_t stream) {
  unsigned all_weights = 0;
  for (int rank = 0; rank < data.ranks; ++rank) all_weights += 1 + rank % rank_weights;
  rank_verify_kernel<<<gpu::blocks_for(output.bytes / 4, 256), 256, 0, stream>>>(output.as<float>(), output.bytes / 4,
                                                                                 data, origin, all_weights, tally);
  gpu::check_launch();
}

}  // namespace gpuvet::checks
