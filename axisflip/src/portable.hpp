// Kernels are written as functions that also compile for the host, so that tests run their index logic on a CPU.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define AXISFLIP_INLINE __host__ __device__ __forceinline__
#else
#define AXISFLIP_INLINE inline
#endif

#ifdef __CUDA_ARCH__
#define AXISFLIP_UNROLL(count) _Pragma(AXISFLIP_TEXT(unroll count))
#define AXISFLIP_TEXT(words) #words
#else
#define AXISFLIP_UNROLL(count)
#endif

namespace axisflip::detail {

/// Divides numbers under 2^31 by multiplying.
struct Divisor {
  uint32_t value, multiplier, shift;

  static Divisor of(int64_t number) {
    const auto value = static_cast<uint32_t>(number);
    const auto shift = static_cast<uint32_t>(std::bit_width(value - 1));
    return {value, static_cast<uint32_t>((((uint64_t{1} << shift) - value) << 32U) / value + 1), shift};
  }

  /// Returns the remainder, and leaves the quotient in `number`.
  AXISFLIP_INLINE uint32_t take(uint32_t& number) const {
#ifdef __CUDA_ARCH__
    const uint32_t high = __umulhi(number, multiplier);
#else
    const auto high = static_cast<uint32_t>((uint64_t{number} * multiplier) >> 32U);
#endif
    const uint32_t quotient = (high + number) >> shift;
    const uint32_t remainder = number - quotient * value;
    number = quotient;
    return remainder;
  }
};

/// Values that move in one access.
template <class T, int Count>
struct alignas(sizeof(T) * Count) Pack {
  T values[Count];
};

template <class T>
AXISFLIP_INLINE T smaller(T left, T right) {
  return left < right ? left : right;
}

AXISFLIP_INLINE uint32_t low_bits(const void* address, uint32_t power_of_two) {
  return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(address)) & (power_of_two - 1);
}

/// Starts a copy of 16 aligned bytes from global to shared memory.
AXISFLIP_INLINE void fetch_chunk(char* shared, const char* global) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile(
      "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(static_cast<uint32_t>(__cvta_generic_to_shared(shared))),
      "l"(global));
#else
  *reinterpret_cast<Pack<uint64_t, 2>*>(shared) = *reinterpret_cast<const Pack<uint64_t, 2>*>(global);
#endif
}

AXISFLIP_INLINE void await_chunks() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace axisflip::detail
