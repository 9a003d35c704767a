#include "checks/link/peer_transfer.hpp"

#include "gpu/device.cuh"

namespace gpuvet::checks {
namespace {

__global__ void peer_copy_kernel(ulonglong2* __restrict__ to, const ulonglong2* __restrict__ from, std::size_t count) {
  if (const auto index = gpu::thread_number(); index < count) to[index] = from[index];
}

}  // namespace

void copy_by_kernel(gpu::View to, gpu::View from, cudaStream_t stream) {
  const auto count = from.bytes / 16;
  peer_copy_kernel<<<gpu::blocks_for(count, 256), 256, 0, stream>>>(to.as<ulonglong2>(), from.as<ulonglong2>(), count);
  gpu::check_launch();
}

}  // namespace gpuvet::checks
