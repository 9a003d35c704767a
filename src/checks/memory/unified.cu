#include "checks/memory/unified.hpp"

namespace gpuvet::checks {
namespace {

constexpr unsigned small_tile = 32;

__global__ void __launch_bounds__(small_tile* small_tile)
    multiply_small_kernel(const float* a, const float* b, float* c, unsigned size) {
  __shared__ float left[small_tile][small_tile];
  __shared__ float right[small_tile][small_tile];
  const unsigned row = blockIdx.y * small_tile + threadIdx.y;
  const unsigned column = blockIdx.x * small_tile + threadIdx.x;
  float sum = 0;
  for (unsigned first = 0; first < size; first += small_tile) {
    left[threadIdx.y][threadIdx.x] = a[row * size + first + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[(first + threadIdx.y) * size + column];
    __syncthreads();
    for (unsigned k = 0; k < small_tile; ++k) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  c[row * size + column] = sum;
}

}  // namespace

void multiply_small(gpu::View a, gpu::View b, gpu::View c, unsigned size, cudaStream_t stream) {
  multiply_small_kernel<<<dim3(size / small_tile, size / small_tile), dim3(small_tile, small_tile), 0, stream>>>(
      a.as<float>(), b.as<float>(), c.as<float>(), size);
  gpu::check_launch();
}

}  // namespace gpuvet::checks
