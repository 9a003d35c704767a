// The test pattern, for kernels that write or verify it themselves.
#pragma once

#include "gpu/device.cuh"
#include "gpu/pattern.hpp"

namespace gpuvet::gpu {

/// The pattern's value for a view's `index`-th 16 bytes.
__device__ inline ulonglong2 pattern_at(const Pattern& pattern, std::size_t index) {
  // 2^40 values are 16 TiB, so no two seeds overlap.
  const Word low = scramble(((pattern.seed + 1) << 40U) + pattern.offset_bytes / 16 + index);
  const Word high = (low ^ (low >> 32U)) * 0xa0761d6478bd642fULL;
  const Word mask = pattern.complement ? ~Word{0} : 0;
  return {low ^ mask, high ^ mask};
}

__device__ inline void expect_equal(Tally* tally, const ulonglong2* address, ulonglong2 expected, ulonglong2 actual) {
  if (actual.x != expected.x) note_mismatch(tally, &address->x, expected.x, actual.x);
  if (actual.y != expected.y) note_mismatch(tally, &address->y, expected.y, actual.y);
}

}  // namespace gpuvet::gpu
