#include <cuda_runtime.h>

#include "conversion.hpp"
#include "launch.hpp"
#include "tile_phases.hpp"

namespace axisflip::detail {
namespace {

// Holds the kernel to 32 registers where a multiprocessor has room for 2048 threads.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
#define AXISFLIP_RESIDENT_BLOCKS 4
#else
#define AXISFLIP_RESIDENT_BLOCKS 2
#endif

void check_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw Failure(AXISFLIP_CUDA_ERROR, std::string("CUDA: ") + cudaGetErrorString(status));
}

template <class Operation>
constexpr int resident_blocks = AXISFLIP_RESIDENT_BLOCKS;
/// A conversion holds a word's values widened, and needs more.
template <class Bits>
constexpr int resident_blocks<Convert<Bits>> = 2;

template <class Operation>
__global__ void __launch_bounds__(max_threads, resident_blocks<Operation>)
    tile_kernel(const __grid_constant__ TileKernel kernel, const char* input, char* output, const Operation operation) {
  extern __shared__ __align__(16) char shared[];
  const TilePhases<Operation> phases(kernel, shared, threadIdx.x);
  phases.list_input_rows(blockIdx.x, input, output);
#if __CUDA_ARCH__ >= 900
  // Nothing above touches a tensor, so it may overlap the kernel before. See starts_early.
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  __syncthreads();
  phases.load();
  __syncthreads();
  phases.store(operation.ready());
}

template <class Operation>
__global__ void strided_kernel(const __grid_constant__ StridedKernel kernel, const char* input, char* output,
                               const Operation operation) {
  const auto& ready = operation.ready();
  const int64_t threads = int64_t{gridDim.x} * max_threads;
  for (int64_t number = int64_t{blockIdx.x} * max_threads + threadIdx.x; number < kernel.elements; number += threads) {
    move_one(kernel, number, input, output, ready);
  }
}

__global__ void __launch_bounds__(batch_threads) batch_kernel(const __grid_constant__ BatchKernel kernel) {
  move_batch(kernel, blockIdx.x, threadIdx.x);
}

/// Whether a kernel may be launched while the one before it in the stream still runs, which hides the gap between them.
/// Only code compiled for sm_90 or later waits by itself, and graphs take such launches from CUDA 12.3.
template <class Kernel>
bool starts_early(Kernel kernel, int64_t blocks) {
  constexpr int64_t blocks_worth_asking = 1024;
  int driver = 0;
  cudaFuncAttributes attributes{};
  if (blocks < blocks_worth_asking) return false;
  check_cuda(cudaDriverGetVersion(&driver));
  check_cuda(cudaFuncGetAttributes(&attributes, kernel));
  return driver >= 12030 && attributes.ptxVersion >= 90;
}

}  // namespace

void launch(const Schedule& schedule, const Scaling& scaling, const void* input, void* output, void* stream) {
  auto* queue = static_cast<cudaStream_t>(stream);
  if (schedule.kind == KernelKind::none) return;
  if (schedule.kind == KernelKind::copy) {
    return check_cuda(cudaMemcpyAsync(output, input, schedule.bytes, cudaMemcpyDefault, queue));
  }
  with_operation(scaling, schedule.element_bytes, static_cast<char*>(output), [&](auto operation, char* target) {
    using Operation = decltype(operation);
    const auto start = [&](auto kernel, const auto& arguments, int64_t blocks, unsigned threads, size_t shared_bytes) {
      cudaLaunchAttribute early{};
      early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
      early.val.programmaticStreamSerializationAllowed = 1;
      const unsigned attributes = schedule.kind == KernelKind::tile && starts_early(kernel, blocks) ? 1 : 0;
      const cudaLaunchConfig_t config{dim3(blocks), dim3(threads), shared_bytes, queue, &early, attributes};
      check_cuda(cudaLaunchKernelEx(&config, kernel, arguments, static_cast<const char*>(input), target, operation));
    };
    if (schedule.kind == KernelKind::strided) {
      const auto blocks = smaller<int64_t>(divide_up(schedule.strided.elements, max_threads), 1 << 20);
      return start(strided_kernel<Operation>, schedule.strided, blocks, max_threads, 0);
    }
    const auto& tile = schedule.tile;
    start(tile_kernel<Operation>, tile, tile.blocks, tile.threads, tile.shared_bytes);
  });
}

void launch(const BatchKernel& kernel, void* stream) {
  const cudaLaunchConfig_t config{
      dim3(kernel.blocks), dim3(batch_threads), 0, static_cast<cudaStream_t>(stream), nullptr, 0};
  check_cuda(cudaLaunchKernelEx(&config, batch_kernel, kernel));
}

double copy_bandwidth() {
  int device = 0;
  int kilohertz = 0;
  int bits = 0;
  check_cuda(cudaGetDevice(&device));
  check_cuda(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, device));
  check_cuda(cudaDeviceGetAttribute(&bits, cudaDevAttrGlobalMemoryBusWidth, device));
  constexpr double share_of_peak = 0.895;  // measured: 0.90 on an H100, 0.89 on an H200
  return share_of_peak * 2 * (kilohertz * 1e3) * bits / 8;
}

}  // namespace axisflip::detail
