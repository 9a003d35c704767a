#include "checks/memory/integrity.hpp"

#include "gpu/pattern.cuh"

namespace gpuvet::checks {
namespace {

__device__ ulonglong2 march_value(MarchPattern pattern, std::size_t index) {
  const auto word = [&](unsigned place) -> gpu::Word {
    const unsigned turn = pattern.rotating ? place % 64 : 0;
    return (pattern.word << turn) | (pattern.word >> (64 - turn) % 64);
  };
  return {word(2 * index), word(2 * index + 1)};
}

__global__ void march_kernel(ulonglong2* data, std::size_t count, MarchStep step, gpu::Tally* tally) {
  const auto index = std::size_t{step.downwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x} * blockDim.x + threadIdx.x;
  if (index >= count) return;
  if (step.checks) {
    gpu::expect_equal(tally, data + index, march_value(step.expected, index), data[index]);
    gpu::note_checked(tally, 2 * count);
  }
  if (step.writes) data[index] = march_value(step.next, index);
}

}  // namespace

void march(gpu::View view, const MarchStep& step, gpu::Tally* tally, cudaStream_t stream) {
  const auto count = view.bytes / 16;
  march_kernel<<<gpu::blocks_for(count, 256), 256, 0, stream>>>(view.as<ulonglong2>(), count, step, tally);
  gpu::check_launch();
}

}  // namespace gpuvet::checks
