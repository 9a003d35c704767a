#include "gpu/pattern.cuh"

namespace gpuvet::gpu {
namespace {

constexpr unsigned pattern_threads = 256;
// Enough loads in flight to saturate HBM. Stores need no such help.
constexpr unsigned verify_loads = 4;
// The blocks that must fit on an SM. Four leave each thread 64 registers, with which the code for sm_120 spills.
#if __CUDA_ARCH__ >= 1200
constexpr unsigned verify_blocks = 3;
#else
constexpr unsigned verify_blocks = 4;
#endif

template <unsigned Depth>
__global__ void fill_kernel(ulonglong2* data, std::size_t count, Pattern pattern) {
#pragma unroll
  for (unsigned access = 0; access < Depth; ++access) {
    const auto index = first_access<Depth>() + access * pattern_threads;
    if (index < count) data[index] = pattern_at(pattern, index);
  }
}

__global__ void __launch_bounds__(pattern_threads, verify_blocks)
    verify_kernel(const ulonglong2* __restrict__ data, std::size_t count, Pattern pattern, Tally* tally) {
  constexpr std::size_t per_block = std::size_t{pattern_threads} * verify_loads;
  const std::size_t first = blockIdx.x * per_block + threadIdx.x;
  if (blockIdx.x == gridDim.x - 1) {
    for (auto index = first; index < count; index += pattern_threads) {
      expect_equal(tally, data + index, pattern_at(pattern, index), data[index]);
    }
    return note_checked(tally, 2 * count);
  }
  ulonglong2 values[verify_loads];
  Word differences = 0;
#pragma unroll
  for (std::size_t load = 0; load < verify_loads; ++load) values[load] = data[first + load * pattern_threads];
#pragma unroll
  for (std::size_t load = 0; load < verify_loads; ++load) {
    const auto expected = pattern_at(pattern, first + load * pattern_threads);
    values[load].x ^= expected.x;
    values[load].y ^= expected.y;
    differences |= values[load].x | values[load].y;
  }
  if (differences == 0) return;
  // From the values already read: a second read could come back right, and hide a passing fault.
#pragma unroll
  for (std::size_t load = 0; load < verify_loads; ++load) {
    const auto index = first + load * pattern_threads;
    const auto expected = pattern_at(pattern, index);
    expect_equal(tally, data + index, expected, {expected.x ^ values[load].x, expected.y ^ values[load].y});
  }
}

__global__ void compare_kernel(const Word* actual, std::size_t count, const Word* expected, std::size_t period,
                               Tally* tally) {
  constexpr std::size_t per_block = std::size_t{pattern_threads} * verify_loads;
#pragma unroll
  for (std::size_t load = 0; load < verify_loads; ++load) {
    const std::size_t index = blockIdx.x * per_block + load * pattern_threads + threadIdx.x;
    if (index >= count) break;
    const Word want = expected[index < period ? index : index % period];
    if (const Word got = actual[index]; got != want) note_mismatch(tally, actual + index, want, got);
  }
  note_checked(tally, count);
}

}  // namespace

void fill(View view, Pattern pattern, cudaStream_t stream, unsigned depth) {
  const auto count = view.bytes / 16;
  with_depth(depth, [&](auto each) {
    fill_kernel<each()><<<blocks_for(count, pattern_threads * each()), pattern_threads, 0, stream>>>(
        view.as<ulonglong2>(), count, pattern);
  });
  check_launch();
}

void verify(View view, Pattern pattern, Tally* tally, cudaStream_t stream) {
  const auto count = view.bytes / 16;
  const auto blocks = blocks_for(count, std::size_t{pattern_threads} * verify_loads);
  verify_kernel<<<blocks, pattern_threads, 0, stream>>>(view.as<ulonglong2>(), count, pattern, tally);
  check_launch();
}

void compare(View actual, View expected, Tally* tally, cudaStream_t stream) {
  const auto count = actual.bytes / 8;
  const auto blocks = blocks_for(count, std::size_t{pattern_threads} * verify_loads);
  compare_kernel<<<blocks, pattern_threads, 0, stream>>>(actual.as<Word>(), count, expected.as<Word>(),
                                                         expected.bytes / 8, tally);
  check_launch();
}

void flip_bit(View view, cudaStream_t stream) {
  // The last byte of a word, where a float of any width keeps its exponent.
  const auto offset = (view.bytes / 2) | 7U;
  const auto target = view.part(offset < view.bytes ? offset : view.bytes - 1, 1);
  // By copies, so that it also reaches pageable memory.
  unsigned char byte = 0;
  copy({&byte, 1}, target, stream);
  check(cudaStreamSynchronize(stream), "planting a fault");
  byte ^= 0x20U;
  copy(target, {&byte, 1}, stream);
  check(cudaStreamSynchronize(stream), "planting a fault");
}

}  // namespace gpuvet::gpu
