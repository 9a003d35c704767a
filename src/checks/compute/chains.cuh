// The steps of chains.hpp, each for the GPU and for the host's reference.
#pragma once

#include <cuda_fp16.h>

#include <cmath>
#include <cstring>

#include "checks/compute/chains.hpp"
#include "gpu/device.cuh"

namespace gpuvet::checks {

constexpr float chain_constant = -1.875F;

template <class Real>
struct RealChain {
  using Value = Real;
  __host__ __device__ static Value start(unsigned seed) { return static_cast<Real>(seed + 1) / 32; }
  __host__ __device__ static Value step(Value x) { return std::fma(x, x, static_cast<Real>(chain_constant)); }
};

struct HalfChain {
  using Value = __half2;
  __host__ __device__ static Value start(unsigned seed) {
    return __floats2half2_rn(RealChain<float>::start(seed), RealChain<float>::start(seed + chain_seeds));
  }
  __host__ __device__ static Value step(const Value& x) {
#ifdef __CUDA_ARCH__
    return __hfma2(x, x, __float2half2_rn(chain_constant));
#else
    // Exact in a double, so that there is one rounding, as on the GPU.
    const auto lane = [](__half half) { return __double2half(RealChain<double>::step(__half2float(half))); };
    return {lane(x.x), lane(x.y)};
#endif
  }
};

struct IntegerChain {
  using Value = unsigned;
  static constexpr unsigned factor = 747796405U;
  static constexpr unsigned addend = 2891336453U;
  __host__ __device__ static Value start(unsigned seed) { return seed; }
  __host__ __device__ static Value step(Value x) {
#ifdef __CUDA_ARCH__
    // Written as C++, many steps would be folded into one.
    asm volatile("mad.lo.u32 %0, %0, %1, %2;" : "+r"(x) : "r"(factor), "r"(addend));
    return x;
#else
    return x * factor + addend;
#endif
  }
};

template <class Value>
__host__ __device__ gpu::Word add_to_checksum(gpu::Word checksum, const Value& value) {
  gpu::Word bits = 0;
  memcpy(&bits, static_cast<const void*>(&value), sizeof(value));
  return checksum * 0x100000001b3ULL + bits;
}

template <class Chain>
__device__ gpu::Word run_chains(unsigned thread, unsigned steps) {
  typename Chain::Value values[chains_per_thread];
#pragma unroll
  for (unsigned chain = 0; chain < chains_per_thread; ++chain)
    values[chain] = Chain::start((thread + chain) % chain_seeds);
#pragma unroll 1
  for (unsigned done = 0; done < steps; done += chain_unroll) {
#pragma unroll
    for (unsigned step = 0; step < chain_unroll; ++step) {
#pragma unroll
      for (auto& value : values) value = Chain::step(value);
    }
  }
  gpu::Word checksum = 0;
#pragma unroll
  for (const auto& value : values) checksum = add_to_checksum(checksum, value);
  return checksum;
}

/// Calls `use` with the chain of a type.
template <class Use>
auto with_chain(ChainType type, Use use) {
  if (type == ChainType::fp64) return use(RealChain<double>{});
  if (type == ChainType::fp32) return use(RealChain<float>{});
  if (type == ChainType::fp16) return use(HalfChain{});
  return use(IntegerChain{});
}

}  // namespace gpuvet::checks
