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

constexpr uint32_t warp_threads = 32;

AXISFLIP_INLINE uint32_t high_product(uint32_t left, uint32_t right) {
#ifdef __CUDA_ARCH__
  return __umulhi(left, right);
#else
  return static_cast<uint32_t>((uint64_t{left} * right) >> 32U);
#endif
}

/// Divides numbers under 2^31 by multiplying.
struct Reciprocal {
  uint32_t multiplier, shift;

  static Reciprocal of(int64_t number) {
    const auto value = static_cast<uint32_t>(number);
    const auto shift = static_cast<uint32_t>(std::bit_width(value - 1));
    return {static_cast<uint32_t>((((uint64_t{1} << shift) - value) << 32U) / value + 1), shift};
  }
  AXISFLIP_INLINE uint32_t quotient(uint32_t number) const {
    return (high_product(number, multiplier) + number) >> shift;
  }
};

/// The same, with remainders.
struct Divisor {
  uint32_t value;
  Reciprocal reciprocal;

  static Divisor of(int64_t number) { return {static_cast<uint32_t>(number), Reciprocal::of(number)}; }

  /// Returns the remainder, and leaves the quotient in `number`.
  AXISFLIP_INLINE uint32_t take(uint32_t& number) const {
    const uint32_t quotient = reciprocal.quotient(number);
    const uint32_t remainder = number - quotient * value;
    number = quotient;
    return remainder;
  }
  AXISFLIP_INLINE uint32_t remainder(uint32_t number) const { return take(number); }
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

template <class To, class From>
AXISFLIP_ALWAYS_INLINE To bits_as(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(to));
  return to;
}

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

/// A 32-bit address in shared memory. The host has no such addresses, and counts from `pointer` itself.
AXISFLIP_INLINE uint32_t shared_address([[maybe_unused]] const void* pointer) {
#ifdef __CUDA_ARCH__
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
#else
  return 0;
#endif
}

/// What lies at an address that was counted from shared_address(base).
template <class T>
AXISFLIP_INLINE T in_shared([[maybe_unused]] const char* base, uint32_t address) {
#ifdef __CUDA_ARCH__
  return *static_cast<const T*>(__cvta_shared_to_generic(address));
#else
  return bits_at<T>(base + address);
#endif
}

/// `start` plus one 16-bit half of `pair`. One instruction both picks the half and adds.
AXISFLIP_INLINE uint32_t add_half(uint32_t start, uint32_t pair, int half) {
#ifdef __CUDA_ARCH__
  constexpr uint32_t low_then_high = 0x01000001;
  return half == 0 ? __dp2a_lo(pair, low_then_high, start) : __dp2a_hi(pair, low_then_high, start);
#else
  return start + (pair >> 16 * half & 0xffffU);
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

/// Each hexadecimal digit of `picks` chooses a byte of the result among the eight of `low` and `high`.
AXISFLIP_INLINE uint32_t permute_bytes(uint32_t low, uint32_t high, uint32_t picks) {
#ifdef __CUDA_ARCH__
  return __byte_perm(low, high, picks);
#else
  const uint64_t both = uint64_t{high} << 32U | low;
  uint32_t result = 0;
  for (uint32_t byte = 0; byte < 4; ++byte) result |= (both >> 8 * (picks >> 4 * byte & 7U) & 0xffU) << 8 * byte;
  return result;
#endif
}

/// The four bytes that start at byte `start` % 4 of `low`, and run on into `high`.
AXISFLIP_INLINE uint32_t four_bytes_from(uint32_t low, uint32_t high, uint32_t start) {
#ifdef __CUDA_ARCH__
  uint32_t result;
  asm("prmt.b32.f4e %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(start));
  return result;
#else
  return permute_bytes(low, high, 0x3210 + start % 4 * 0x1111);
#endif
}

#ifdef __CUDACC__
/// Reads a row's 16-byte entry in one access, and tells the compiler where the entry's pointer points.
template <class T>
__device__ __forceinline__ T entry_at(uint32_t address) {
  uint4 bits;
  asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
               : "r"(address)
               : "memory");
  const auto entry = bits_as<T>(bits);
  __builtin_assume(__isGlobal(entry.global));
  return entry;
}
#endif

template <class T>
AXISFLIP_INLINE T read_entry(const T* entry) {
#ifdef __CUDA_ARCH__
  return entry_at<T>(shared_address(entry));
#else
  return *entry;
#endif
}

/// Visits every `step`th of some rows' entries in shared memory, of which there is at least one. The GPU counts in 32
/// bits.
template <class T, class Visit>
AXISFLIP_INLINE void each_entry(const T* first, const T* end, uint32_t step, Visit visit) {
#ifdef __CUDA_ARCH__
  uint32_t at = shared_address(first);
  const uint32_t stop = shared_address(end);
  AXISFLIP_UNROLL(1)
  do {
    visit(entry_at<T>(at));
  } while ((at += step * sizeof(T)) < stop);
#else
  for (int64_t index = 0; index < end - first; index += step) visit(first[index]);
#endif
}

template <class T>
AXISFLIP_INLINE T smaller(T left, T right) {
  return left < right ? left : right;
}

template <class T>
AXISFLIP_INLINE T larger(T left, T right) {
  return left < right ? right : left;
}

AXISFLIP_INLINE uint32_t low_bits(const void* address, uint32_t power_of_two) {
  return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(address)) & (power_of_two - 1);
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

}  // namespace axisflip::detail
