// Kernels are written as functions that also compile for the host, so that tests run their index logic on a CPU.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define AXISFLIP_INLINE __host__ __device__ __forceinline__
#define AXISFLIP_ALWAYS_INLINE AXISFLIP_INLINE
// Before a template that is given the host's functions by the host, and the device's by the device.
#define AXISFLIP_ANY_CALLER _Pragma("nv_exec_check_disable")
#else
#define AXISFLIP_ANY_CALLER
#define AXISFLIP_INLINE inline
// On the host, so that a function takes its caller's vector target.
#define AXISFLIP_ALWAYS_INLINE __attribute__((always_inline)) inline
#endif

#ifdef __CUDA_ARCH__
#define AXISFLIP_UNROLL(count) _Pragma(AXISFLIP_TEXT(unroll count))
#define AXISFLIP_TEXT(words) #words
#else
#define AXISFLIP_UNROLL(count)
#endif

namespace axisflip::detail {

AXISFLIP_INLINE uint32_t high_product(uint32_t left, uint32_t right) {
#ifdef __CUDA_ARCH__
  return __umulhi(left, right);
#else
  return static_cast<uint32_t>((uint64_t{left} * right) >> 32U);
#endif
}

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
    const uint32_t quotient = (high_product(number, multiplier) + number) >> shift;
    const uint32_t remainder = number - quotient * value;
    number = quotient;
    return remainder;
  }
};

/// For the inner loops: one instruction, for a divisor of 2 or more whose product with the number is under 2^32.
struct SmallDivisor {
  uint32_t value, multiplier;

  static SmallDivisor of(int64_t number) {
    return {static_cast<uint32_t>(number), static_cast<uint32_t>(UINT32_MAX / number + 1)};
  }
  AXISFLIP_INLINE uint32_t quotient(uint32_t number) const { return high_product(number, multiplier); }
};

/// Values that move in one access.
template <class T, int Count>
struct alignas(sizeof(T) * Count) Pack {
  T values[Count];
};

/// Reads in one access what may have been written as another type.
template <class T>
AXISFLIP_INLINE T bits_at(const char* address) {
#ifdef __CUDA_ARCH__
  return *reinterpret_cast<const T*>(address);
#else
  T value;
  std::memcpy(&value, address, sizeof(value));
  return value;
#endif
}

/// What lies in shared memory past `base` by one 16-bit half of `pair`. One instruction both picks the half and adds.
template <class T>
AXISFLIP_INLINE T at_half(const char* base, uint32_t pair, int half) {
#ifdef __CUDA_ARCH__
  constexpr uint32_t low_then_high = 0x01000001;
  const auto start = static_cast<uint32_t>(__cvta_generic_to_shared(base));
  const uint32_t address = half == 0 ? __dp2a_lo(pair, low_then_high, start) : __dp2a_hi(pair, low_then_high, start);
  return *static_cast<const T*>(__cvta_shared_to_generic(address));
#else
  return *reinterpret_cast<const T*>(base + (pair >> 16 * half & 0xffffU));
#endif
}

/// Byte i of the result is byte i ^ `first` of the 8 or 16 given.
template <class T>
AXISFLIP_INLINE Pack<uint32_t, sizeof(T) / 4> rotated_bytes(const T& given, uint32_t first) {
  constexpr int count = sizeof(T) / 4;
  Pack<uint32_t, count> result;
#ifdef __CUDA_ARCH__
  uint32_t from[count];
  memcpy(from, &given, sizeof(T));
  const bool swapped = count > 2 && first >= 8;
  const uint32_t picks = (count > 2 ? first & 7U : first) * 0x1111U;
  for (int index = 0; index < count; ++index) {
    const int low = index & 2;
    const int other = low ^ (count - 2);
    // __byte_perm would mask the picks each time.
    asm("prmt.b32 %0, %1, %2, %3;"
        : "=r"(result.values[index])
        : "r"(swapped ? from[other] : from[low]), "r"(swapped ? from[other + 1] : from[low + 1]),
          "r"(picks ^ (index % 2 == 0 ? 0x3210U : 0x7654U)));
  }
#else
  for (size_t byte = 0; byte < sizeof(T); ++byte)
    reinterpret_cast<char*>(&result)[byte] = reinterpret_cast<const char*>(&given)[byte ^ first];
#endif
  return result;
}

/// Visits every `step`th of some rows' 16-byte entries in shared memory, of which there is at least one. The GPU reads
/// each in one access, counts in 32 bits, and is told where an entry's pointer points.
template <class T, class Visit>
AXISFLIP_INLINE void each_entry(const T* first, const T* end, uint32_t step, Visit visit) {
#ifdef __CUDA_ARCH__
  auto at = static_cast<uint32_t>(__cvta_generic_to_shared(first));
  const auto stop = static_cast<uint32_t>(__cvta_generic_to_shared(end));
  AXISFLIP_UNROLL(1)
  do {
    uint4 bits;
    asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
                 : "r"(at)
                 : "memory");
    T value;
    memcpy(&value, &bits, sizeof(bits));
    __builtin_assume(__isGlobal(value.global));
    visit(value);
  } while ((at += step * sizeof(uint4)) < stop);
#else
  for (int64_t index = 0; index < end - first; index += step) visit(first[index]);
#endif
}

template <class T>
AXISFLIP_INLINE T smaller(T left, T right) {
  return left < right ? left : right;
}

AXISFLIP_INLINE uint32_t low_bits(const void* address, uint32_t power_of_two) {
  return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(address)) & (power_of_two - 1);
}

/// Starts a copy of 16 aligned bytes from global to shared memory. Fetching DRAM's whole block into L2 spares the next
/// tile a second trip to DRAM.
AXISFLIP_INLINE void fetch_chunk(char* shared, const char* global) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16;" ::"r"(
                   static_cast<uint32_t>(__cvta_generic_to_shared(shared))),
               "l"(global));
#else
  *reinterpret_cast<Pack<uint64_t, 2>*>(shared) = *reinterpret_cast<const Pack<uint64_t, 2>*>(global);
#endif
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
constexpr bool can_prefetch = false;
#else
constexpr bool can_prefetch = true;
#endif

/// Has L2 fetch some aligned bytes. The host reads both ends, so that a test notices where they stray.
AXISFLIP_INLINE void prefetch([[maybe_unused]] const char* global, [[maybe_unused]] uint32_t bytes) {
#ifndef __CUDA_ARCH__
  const volatile char* first = global;
  [[maybe_unused]] const int ends = first[0] + first[bytes - 1];
#elif __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(global), "r"(bytes));
#endif
}

/// One long __nanosleep is too inexact.
AXISFLIP_INLINE void pause([[maybe_unused]] uint32_t cycles) {
#ifdef __CUDA_ARCH__
  for (const uint32_t start = clock(); static_cast<uint32_t>(clock()) - start < cycles;) __nanosleep(100);
#endif
}

/// A kernel may start while the one before it in the stream still runs, so it calls this before it touches a tensor.
AXISFLIP_INLINE void await_earlier_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\n griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

AXISFLIP_INLINE void await_chunks() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace axisflip::detail
