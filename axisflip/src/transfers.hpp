// How kernels read global memory: loads with a cache hint, asynchronous copies into shared memory, and prefetches.
// Each has a plain equivalent for the host, and for GPUs that lack the instruction.
#pragma once

#include "portable.hpp"

namespace axisflip::detail {

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define AXISFLIP_HOPPER_OR_LATER
#endif

/// Whether the bulk copy engine (TMA) is there. The host imitates it, so that tests cover its paths.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
constexpr bool has_bulk_engine = false;
#else
constexpr bool has_bulk_engine = true;
#endif

/// The L2 eviction priority of what is loaded, from sm_90. The values are those that `createpolicy` returns.
enum class CacheHint : uint64_t {
  normal = 0x1000000000000000,
  /// The input makes room for the output, which the next kernel then finds in L2.
  evict_first = 0x12f0000000000000,
  /// L2 gives up written lines first, and so writes them to DRAM in nearly the order of the stores.
  evict_last = 0x14f0000000000000
};

/// Reads 1, 2, 4, 8 or 16 aligned bytes of global memory.
template <class T>
AXISFLIP_INLINE T load_hinted(const void* from, [[maybe_unused]] CacheHint hint) {
#ifdef AXISFLIP_HOPPER_OR_LATER
  const auto policy = static_cast<uint64_t>(hint);
  uint32_t bits[4];
  if constexpr (sizeof(T) == 1) {
    asm volatile("ld.global.L2::cache_hint.u8 %0, [%1], %2;" : "=r"(bits[0]) : "l"(from), "l"(policy));
  } else if constexpr (sizeof(T) == 2) {
    asm volatile("ld.global.L2::cache_hint.u16 %0, [%1], %2;" : "=r"(bits[0]) : "l"(from), "l"(policy));
  } else if constexpr (sizeof(T) == 4) {
    asm volatile("ld.global.L2::cache_hint.u32 %0, [%1], %2;" : "=r"(bits[0]) : "l"(from), "l"(policy));
  } else if constexpr (sizeof(T) == 8) {
    asm volatile("ld.global.L2::cache_hint.v2.u32 {%0, %1}, [%2], %3;"
                 : "=r"(bits[0]), "=r"(bits[1])
                 : "l"(from), "l"(policy));
  } else {
    asm volatile("ld.global.L2::cache_hint.v4.u32 {%0, %1, %2, %3}, [%4], %5;"
                 : "=r"(bits[0]), "=r"(bits[1]), "=r"(bits[2]), "=r"(bits[3])
                 : "l"(from), "l"(policy));
  }
  T value;
  memcpy(&value, bits, sizeof(T));
  return value;
#else
  return *static_cast<const T*>(from);
#endif
}

/// Starts a copy of 16 aligned bytes from global to shared memory. L2 fetches the whole line, which spares the next
/// tile a second trip to DRAM.
AXISFLIP_INLINE void fetch_chunk(char* shared, const char* global,
                                 [[maybe_unused]] CacheHint hint = CacheHint::normal) {
#if defined(AXISFLIP_HOPPER_OR_LATER)
  asm volatile("cp.async.cg.shared.global.L2::cache_hint.L2::128B [%0], [%1], 16, %2;" ::"r"(shared_address(shared)),
               "l"(global), "l"(static_cast<uint64_t>(hint)));
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(shared_address(shared)), "l"(global));
#else
  *reinterpret_cast<Pack<uint64_t, 2>*>(shared) = *reinterpret_cast<const Pack<uint64_t, 2>*>(global);
#endif
}

AXISFLIP_INLINE void await_chunks() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// On sm_120, a copy to the cluster's shared memory is a call into the driver, which reserves a large stack. The other
// form needs CUDA 12.8, as every architecture after Hopper does.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 1000
#define AXISFLIP_BULK_TARGET "shared::cta"
#else
#define AXISFLIP_BULK_TARGET "shared::cluster"
#endif

/// A barrier in shared memory that counts the bytes of a block's bulk copies. It needs has_bulk_engine.
struct BulkCopies {
  uint64_t state;

  /// By one thread, before a barrier of the block.
  AXISFLIP_INLINE void open([[maybe_unused]] uint32_t warps) {
#ifdef AXISFLIP_HOPPER_OR_LATER
    asm volatile(
        "mbarrier.init.shared::cta.b64 [%0], %1;\n fence.mbarrier_init.release.cluster;" ::"r"(shared_address(this)),
        "r"(warps)
        : "memory");
#endif
  }

  /// Both addresses and the size are multiples of 16.
  AXISFLIP_INLINE void fetch(char* shared, const char* global, uint32_t bytes, [[maybe_unused]] CacheHint hint) {
#ifdef AXISFLIP_HOPPER_OR_LATER
    asm volatile(
        "cp.async.bulk." AXISFLIP_BULK_TARGET
        ".global.mbarrier::complete_tx::bytes.L2::cache_hint [%0], [%1], %2, [%3], %4;" ::"r"(shared_address(shared)),
        "l"(global), "r"(bytes), "r"(shared_address(this)), "l"(static_cast<uint64_t>(hint))
        : "memory");
#else
    for (uint32_t at = 0; at < bytes; at += 16) fetch_chunk(shared + at, global + at);
#endif
  }

  /// By every thread of the block, with the sum of the bytes that it asked for.
  AXISFLIP_INLINE void announce([[maybe_unused]] uint32_t thread, [[maybe_unused]] uint32_t bytes) {
#ifdef AXISFLIP_HOPPER_OR_LATER
    const uint32_t total = __reduce_add_sync(~0U, bytes);
    if (thread % warp_threads != 0) return;
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(total)
                 : "memory");
#endif
  }

  AXISFLIP_INLINE void await() {
#ifdef AXISFLIP_HOPPER_OR_LATER
    for (uint32_t done = 0; done == 0;) {
      asm volatile("{.reg .pred p;\n mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0;\n selp.u32 %0, 1, 0, p;}"
                   : "=r"(done)
                   : "r"(shared_address(this))
                   : "memory");
    }
#endif
  }
};

/// Has L2 fetch the sector of one byte. The host reads that byte, so that a test notices where it strays.
AXISFLIP_INLINE void prefetch(const void* global) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
#else
  [[maybe_unused]] const char byte = *static_cast<const volatile char*>(global);
#endif
}

/// The same for a range, whose address and size are multiples of 16.
AXISFLIP_INLINE void prefetch(const char* global, uint32_t bytes) {
#ifdef AXISFLIP_HOPPER_OR_LATER
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(global), "r"(bytes));
#else
  for (uint32_t at = 0; at < bytes; at += 64) prefetch(global + at);
  prefetch(global + bytes - 1);
#endif
}

}  // namespace axisflip::detail
