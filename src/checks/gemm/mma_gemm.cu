// Written with WMMA, which hides each architecture's layout of a fragment.
#include "checks/gemm/mma_gemm.hpp"

#include <cuda_bf16.h>
#include <mma.h>

#include "gpu/device.cuh"

namespace gpuvet::checks {
namespace {

namespace wmma = nvcuda::wmma;

#ifdef __CUDA_ARCH__
constexpr int mma_target = __CUDA_ARCH__ / 10;
#else
constexpr int mma_target = 0;
#endif

/// A fragment is Side x Depth. `Since` is the first architecture with the instruction.
template <class InputType, class SumType, class OutputType, int Side, int Depth, int Since>
struct MmaFormat {
  using Input = InputType;
  using Sum = SumType;
  using Output = OutputType;
  enum : int { side = Side, depth = Depth, since = Since };
};

template <class Input>
struct MmaOperand {
  using Type = Input;
};
#if __CUDA_ARCH__ >= 800
template <>
struct MmaOperand<float> {
  using Type = wmma::precision::tf32;
};
#endif

// A warp works out 4 x 2 fragments of C, and a block's warps stand side by side.
constexpr int mma_down = 4, mma_across = 2, mma_warps = 4;

template <class Format>
__global__ void __launch_bounds__(32 * mma_warps)
    mma_kernel(const typename Format::Input* __restrict__ a, const typename Format::Input* __restrict__ b,
               typename Format::Output* __restrict__ c, unsigned size) {
  if constexpr (mma_target >= Format::since) {
    constexpr int side = Format::side, depth = Format::depth;
    using Operand = typename MmaOperand<typename Format::Input>::Type;
    using Sum = typename Format::Sum;
    const unsigned warp = threadIdx.x / 32;
    const std::size_t row = blockIdx.x * mma_down * side;
    const std::size_t column = (blockIdx.y * mma_warps + warp) * mma_across * side;
    wmma::fragment<wmma::accumulator, side, side, depth, Sum> sums[mma_down * mma_across];
#pragma unroll
    for (auto& sum : sums) wmma::fill_fragment(sum, Sum{0});

    for (unsigned k = 0; k < size; k += depth) {
      wmma::fragment<wmma::matrix_a, side, side, depth, Operand, wmma::row_major> left[mma_down];
      wmma::fragment<wmma::matrix_b, side, side, depth, Operand, wmma::col_major> right[mma_across];
#pragma unroll
      for (int at = 0; at < mma_down; ++at) wmma::load_matrix_sync(left[at], a + (row + at * side) * size + k, size);
#pragma unroll
      for (int at = 0; at < mma_across; ++at)
        wmma::load_matrix_sync(right[at], b + (column + at * side) * size + k, size);
#pragma unroll
      for (unsigned step = 0; step < mma_passes * mma_down * mma_across; ++step) {
        const unsigned at = step % (mma_down * mma_across);
        wmma::mma_sync(sums[at], left[at % mma_down], right[at / mma_down], sums[at]);
      }
    }

    __shared__ __align__(32) Sum staged[mma_warps][side * side];
#pragma unroll
    for (int at = 0; at < mma_down * mma_across; ++at) {
      wmma::store_matrix_sync(staged[warp], sums[at], side, wmma::mem_col_major);
      __syncwarp();
      auto* corner = c + (column + at / mma_down * side) * size + row + at % mma_down * side;
      for (unsigned place = threadIdx.x % 32; place < side * side; place += 32) {
        corner[place / side * size + place % side] =
            static_cast<typename Format::Output>(staged[warp][place] / static_cast<Sum>(mma_passes));
      }
      __syncwarp();
    }
  }
}

template <class Use>
void with_mma_format(GemmType type, Use use) {
  if (type == GemmType::fp64) use(MmaFormat<double, double, double, 8, 4, 80>{});
  if (type == GemmType::tf32) use(MmaFormat<float, float, float, 16, 8, 80>{});
  if (type == GemmType::fp16) use(MmaFormat<__half, float, __half, 16, 16, 70>{});
  if (type == GemmType::bf16) use(MmaFormat<__nv_bfloat16, float, __nv_bfloat16, 16, 16, 80>{});
  if (type == GemmType::int8) use(MmaFormat<signed char, int, int, 16, 16, 75>{});
}

}  // namespace

bool has_mma_kernel(GemmType type) {
  bool has = false;
  with_mma_format(type, [&](auto format) {
    cudaFuncAttributes attributes{};
    gpu::check(cudaFuncGetAttributes(&attributes, mma_kernel<decltype(format)>), "loading a kernel");
    has = attributes.ptxVersion >= format.since;
  });
  return has;
}

void multiply_mma(const GemmProblem& problem, cudaStream_t stream) {
  with_mma_format(problem.type, [&](auto format) {
    using Format = decltype(format);
    using Input = typename Format::Input;
    const dim3 blocks(problem.size / (mma_down * Format::side), problem.size / (mma_warps * mma_across * Format::side));
    mma_kernel<Format><<<blocks, 32 * mma_warps, 0, stream>>>(
        static_cast<const Input*>(problem.a.data), static_cast<const Input*>(problem.b.data),
        static_cast<typename Format::Output*>(problem.c.data), problem.size);
  });
  gpu::check_launch();
}

}  // namespace gpuvet::checks
