// The entry points of the tile kernel and the direct kernels, for any operation, and how to launch them.
#pragma once

#include <cuda_runtime.h>

#include "check_cuda.hpp"
#include "direct.hpp"
#include "launch.hpp"
#include "square.hpp"
#include "tile_phases.hpp"

namespace axisflip::detail {

/// How many blocks of max_threads an SM must hold, which limits a thread's registers to 32, 40 or 64.
/// tile_residency in tile.hpp tells the planner the same.
AXISFLIP_INLINE constexpr int resident_blocks([[maybe_unused]] bool lean) {
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
  return tile_residency(lean) / max_threads;
#else
  return 2;
#endif
}

/// The same for a direct kernel; 0 leaves it to the compiler. That would spill the registers of a gather that holds
/// whole words of both tensors.
template <class Body>
constexpr int resident_direct_blocks = 0;
template <int Width, holds_overwritten Operation>
constexpr int resident_direct_blocks<Gather<Width, Operation>> = Width > 1 ? 4 : 0;

// The pointers come first, so that they share a line of the constant cache with what is read first.
template <class Operation, TileStore Store>
__global__ void __launch_bounds__(max_threads, resident_blocks(is_move<Operation>&& Store == TileStore::gather))
    tile_kernel(const char* input, char* output, const __grid_constant__ TileKernel kernel, const Operation operation) {
  extern __shared__ __align__(16) char shared[];
  const TileMemory memory{kernel, shared, threadIdx.x};
  const TileLoad<Operation> loading(memory);
  loading.locate(blockIdx.x, input, output);
  __syncthreads();
  const bool exact = loading.list_input_rows(input);
  await_earlier_kernel();
  loading.load(blockIdx.x, input, __syncthreads_or(exact) != 0, operation.reads_output);
  __syncthreads();
  store_tile<Store>(memory, operation.ready());
}

template <class Body, class Operation>
__global__ void __launch_bounds__(most_walk_threads, resident_direct_blocks<Body>)
    direct_kernel(const char* input, char* output, const __grid_constant__ DirectKernel kernel,
                  const Operation operation) {
  Body(kernel, input, output).run(blockIdx.x, threadIdx.x, operation);
}

template <class Operation>
__global__ void __launch_bounds__(most_walk_threads)
    square_kernel(const char* input, char* output, const __grid_constant__ DirectKernel kernel,
                  const Operation operation) {
  extern __shared__ __align__(16) char squares[];
  Square<Operation> square(kernel, input, output, squares, blockIdx.x, threadIdx.x);
  await_earlier_kernel();
  square.load(operation);
  __syncthreads();
  square.store(operation);
}

template <class... Arguments>
void start(void (*kernel)(Arguments...), Grid grid, void* stream, const Arguments&... arguments) {
  const void* places[] = {&arguments...};
  start_kernel(reinterpret_cast<const void*>(kernel), grid, stream, places);
}

/// Launches a schedule of tiles or of a direct kernel.
template <class Operation>
void launch_with(const Schedule& schedule, const Operation& operation, const char* input, char* output, void* stream) {
  if (const auto& tile = schedule.tile; schedule.kind == KernelKind::tile) {
    return with_store<Operation>(tile, [&](auto store) {
      start(tile_kernel<Operation, decltype(store)::value>, {tile.blocks, tile.threads, tile.shared_bytes}, stream,
            input, output, tile, operation);
    });
  }
  const auto& direct = schedule.direct;
  if constexpr (constexpr size_t size = sizeof(typename Operation::Element); size <= 8) {
    if (const Walk& walk = direct.walk; direct.kind == Direct::squares) {
      const uint32_t shared_bytes = square_shared_bytes(walk, size);
      return start(square_kernel<Operation>, {walk.blocks, walk.threads, shared_bytes}, stream, input, output, direct,
                   operation);
    }
  }
  with_body<Operation>(direct, [&](auto body) {
    start(direct_kernel<typename decltype(body)::type, Operation>, {direct.walk.blocks, direct.walk.threads, 0}, stream,
          input, output, direct, operation);
  });
}

}  // namespace axisflip::detail
