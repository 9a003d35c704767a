// Few 16-byte accesses a thread and no loop: the block scheduler then keeps all accesses in one moving window of DRAM.
#include "checks/memory/bandwidth.hpp"

#include "gpu/pattern.cuh"

namespace gpuvet::checks {
namespace {

constexpr unsigned stream_threads = 128;
constexpr unsigned seed_of_b = 11;
constexpr unsigned seed_of_c = 12;

/// Four floats in [1, 2), with random mantissas.
__device__ float4 triad_input(unsigned seed, std::size_t index) {
  const auto bits = gpu::pattern_at({seed}, index);
  const auto make = [](gpu::Word word) { return __uint_as_float((word & 0x007fffffU) | 0x3f800000U); };
  return {make(bits.x), make(bits.x >> 32U), make(bits.y), make(bits.y >> 32U)};
}

__device__ float4 triad_of(float4 b, float4 c) {
  return {fmaf(3, c.x, b.x), fmaf(3, c.y, b.y), fmaf(3, c.z, b.z), fmaf(3, c.w, b.w)};
}

/// All of a thread's loads are issued before its first store.
template <unsigned Depth, class Value, class Load>
__device__ void stream_into(Value* to, std::size_t count, Load load) {
  const auto first = gpu::first_access<Depth>();
  if (first + (Depth - 1) * stream_threads >= count) {
    for (auto index = first; index < count; index += stream_threads) to[index] = load(index);
    return;
  }
  Value values[Depth];
#pragma unroll
  for (unsigned access = 0; access < Depth; ++access) values[access] = load(first + access * stream_threads);
#pragma unroll
  for (unsigned access = 0; access < Depth; ++access) to[first + access * stream_threads] = values[access];
}

template <unsigned Depth>
__global__ void stream_copy_kernel(uint4* __restrict__ to, const uint4* __restrict__ from, std::size_t count) {
  stream_into<Depth>(to, count, [&](std::size_t index) { return from[index]; });
}

__global__ void triad_fill_kernel(float4* b, float4* c, std::size_t count) {
  if (const auto index = gpu::thread_number(); index < count) {
    b[index] = triad_input(seed_of_b, index);
    c[index] = triad_input(seed_of_c, index);
  }
}

template <unsigned Depth>
__global__ void triad_kernel(float4* __restrict__ a, const float4* __restrict__ b, const float4* __restrict__ c,
                             std::size_t count) {
  stream_into<Depth>(a, count, [&](std::size_t index) { return triad_of(b[index], c[index]); });
}

__global__ void triad_verify_kernel(const ulonglong2* a, std::size_t count, gpu::Tally* tally) {
  if (const auto index = gpu::thread_number(); index < count) {
    const auto floats = triad_of(triad_input(seed_of_b, index), triad_input(seed_of_c, index));
    ulonglong2 expected;
    memcpy(&expected, &floats, sizeof(expected));
    gpu::expect_equal(tally, a + index, expected, a[index]);
  }
  gpu::note_checked(tally, 2 * count);
}

unsigned stream_blocks(gpu::View view, unsigned depth = 1) {
  return gpu::blocks_for(view.bytes / 16, stream_threads * depth);
}

}  // namespace

void stream_copy(gpu::View to, gpu::View from, cudaStream_t stream, unsigned depth) {
  gpu::with_depth(depth, [&](auto each) {
    stream_copy_kernel<each()>
        <<<stream_blocks(from, each()), stream_threads, 0, stream>>>(to.as<uint4>(), from.as<uint4>(), from.bytes / 16);
  });
  gpu::check_launch();
}

void Triad::fill_inputs(cudaStream_t stream) const {
  triad_fill_kernel<<<stream_blocks(a), stream_threads, 0, stream>>>(b.as<float4>(), c.as<float4>(), a.bytes / 16);
  gpu::check_launch();
}

void Triad::run(cudaStream_t stream, unsigned depth) const {
  gpu::with_depth(depth, [&](auto each) {
    triad_kernel<each()><<<stream_blocks(a, each()), stream_threads, 0, stream>>>(a.as<float4>(), b.as<float4>(),
                                                                                  c.as<float4>(), a.bytes / 16);
  });
  gpu::check_launch();
}

void Triad::verify(gpu::Tally* tally, cudaStream_t stream) const {
  triad_verify_kernel<<<stream_blocks(a), stream_threads, 0, stream>>>(a.as<ulonglong2>(), a.bytes / 16, tally);
  gpu::check_launch();
}

}  // namespace gpuvet::checks
