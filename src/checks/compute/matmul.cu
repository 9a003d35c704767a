#include "checks/compute/matmul.hpp"

#include "gpu/device.cuh"

namespace gpuvet::checks {
namespace {

// A block of 16 x 16 threads makes 64 x 64 elements, 4 x 4 each, from slabs 16 deep.
constexpr unsigned matmul_tile = 64;
constexpr unsigned matmul_depth = 16;

using Slab = float[matmul_depth][matmul_tile + 4];

/// Both matrices have k fastest, so a slab is turned on its way in.
__device__ void load_slab(Slab& slab, const float* first, unsigned size) {
  const unsigned column = threadIdx.x / 4;
  const unsigned k = threadIdx.x % 4 * 4;
  const auto values = *reinterpret_cast<const float4*>(first + std::size_t{column} * size + k);
  slab[k][column] = values.x;
  slab[k + 1][column] = values.y;
  slab[k + 2][column] = values.z;
  slab[k + 3][column] = values.w;
}

__global__ void __launch_bounds__(256) matmul_kernel(const float* a, const float* b, float* c, unsigned size) {
  __shared__ __align__(16) Slab left;
  __shared__ __align__(16) Slab right;
  const unsigned row = threadIdx.x % 16 * 4;
  const unsigned column = threadIdx.x / 16 * 4;
  float sums[4][4] = {};
  for (unsigned first = 0; first < size; first += matmul_depth) {
    load_slab(left, a + std::size_t{blockIdx.x} * matmul_tile * size + first, size);
    load_slab(right, b + std::size_t{blockIdx.y} * matmul_tile * size + first, size);
    __syncthreads();
#pragma unroll
    for (unsigned k = 0; k < matmul_depth; ++k) {
#pragma unroll
      for (unsigned cell = 0; cell < 16; ++cell)
        sums[cell / 4][cell % 4] += left[k][row + cell % 4] * right[k][column + cell / 4];
    }
    __syncthreads();
  }
#pragma unroll
  for (unsigned j = 0; j < 4; ++j) {
    float* to = c + (std::size_t{blockIdx.y} * matmul_tile + column + j) * size + blockIdx.x * matmul_tile + row;
    *reinterpret_cast<float4*>(to) = {sums[j][0], sums[j][1], sums[j][2], sums[j][3]};
  }
}

}  // namespace

void multiply_tiled(const GemmProblem& problem, cudaStream_t stream) {
  const dim3 tiles(problem.size / matmul_tile, problem.size / matmul_tile);
  matmul_kernel<<<tiles, 256, 0, stream>>>(problem.a.as<float>(), problem.b.as<float>(), problem.c.as<float>(),
                                           problem.size);
  gpu::check_launch();
}

}  // namespace gpuvet::checks
