#include <cuda_runtime.h>

#include <map>
#include <mutex>

#include "batch.hpp"
#include "check_cuda.hpp"
#include "conversion.hpp"
#include "exchange.hpp"
#include "launch.hpp"
#include "tile_phases.hpp"

namespace axisflip::detail {
namespace {

// Holds the tile kernel to 32 registers where a multiprocessor has room for 2048 threads.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
#define AXISFLIP_RESIDENT_BLOCKS 4
#else
#define AXISFLIP_RESIDENT_BLOCKS 2
#endif

template <class Operation>
constexpr int resident_blocks = AXISFLIP_RESIDENT_BLOCKS;
/// The rarer conversions hold a word's values as doubles, and need more.
template <class Bits>
constexpr int resident_blocks<Convert<Bits>> = 2;

// The pointers come first, so that they share a line of the constant cache with what is read first.
template <class Operation>
__global__ void __launch_bounds__(max_threads, resident_blocks<Operation>)
    tile_kernel(const char* input, char* output, const Operation operation, const __grid_constant__ TileKernel kernel) {
  extern __shared__ __align__(16) char shared[];
  const TilePhases<Operation> phases(kernel, shared, threadIdx.x);
  phases.locate(blockIdx.x, input, output);
  __syncthreads();
  const bool exact = phases.list_input_rows(input);
  await_earlier_kernel();
  phases.load(blockIdx.x, input, __syncthreads_or(exact) != 0);
  __syncthreads();
  phases.store(operation.ready());
}

template <class Body, class Operation>
__global__ void __launch_bounds__(most_walk_threads)
    direct_kernel(const char* input, char* output, const Operation operation,
                  const __grid_constant__ DirectKernel kernel) {
  Body(kernel.layout, kernel.axes, input, output).run(blockIdx.x, threadIdx.x, operation);
}

__global__ void __launch_bounds__(batch_threads) batch_kernel(const __grid_constant__ BatchKernel kernel) {
  move_batch(kernel, blockIdx.x, threadIdx.x);
}

template <class Element>
__global__ void __launch_bounds__(exchange_threads)
    exchange_kernel(char* data, const __grid_constant__ ExchangeKernel kernel) {
  __shared__ typename ExchangePhases<Element>::Shared shared;
  const ExchangePhases<Element> phases(kernel, data, blockIdx.x, threadIdx.x);
  await_earlier_kernel();
  phases.load(shared);
  __syncthreads();
  phases.store(shared);
}

struct KnownDevice {
  Device figures;
  /// Whether a kernel may be launched while the one before it in the stream still runs, which hides the gap between
  /// them. Only code compiled for sm_90 or later waits by itself, and graphs take such launches from CUDA 12.3.
  bool starts_early;
};

KnownDevice ask_about(int number) {
  const auto figure = [&](cudaDeviceAttr attribute) {
    int value = 0;
    check_cuda(cudaDeviceGetAttribute(&value, attribute, number));
    return value;
  };
  Device device{figure(cudaDevAttrMultiProcessorCount), figure(cudaDevAttrMaxThreadsPerMultiProcessor),
                figure(cudaDevAttrMaxSharedMemoryPerMultiprocessor), figure(cudaDevAttrL2CacheSize)};
  constexpr double share_of_peak = 0.895;  // measured: 0.90 on an H100, 0.89 on an H200
  const double peak = 2e3 * figure(cudaDevAttrMemoryClockRate) * figure(cudaDevAttrGlobalMemoryBusWidth) / 8;
  // A GPU that shares the host's memory may give no figure for it.
  if (peak > 0) device.copy_bytes_per_second = share_of_peak * peak;
  if (const int kilohertz = figure(cudaDevAttrClockRate); kilohertz > 0) device.cycles_per_second = 1e3 * kilohertz;
  int driver = 0;
  cudaFuncAttributes attributes{};
  check_cuda(cudaDriverGetVersion(&driver));
  check_cuda(cudaFuncGetAttributes(&attributes, exchange_kernel<uint32_t>));
  return {device, driver >= 12030 && attributes.ptxVersion >= 90};
}

const KnownDevice& known_device() {
  thread_local int last_number = -1;
  thread_local const KnownDevice* last = nullptr;
  int number = 0;
  check_cuda(cudaGetDevice(&number));
  if (number == last_number) return *last;
  // Never freed, as an exit handler may still call.
  static auto& known = *new std::map<int, KnownDevice>;
  static std::mutex guard;
  const std::scoped_lock lock(guard);
  if (!known.contains(number)) known[number] = ask_about(number);
  last_number = number;
  return *(last = &known[number]);
}

struct Grid {
  uint32_t blocks, threads, shared_bytes;
};

template <class... Arguments>
void start(void (*kernel)(Arguments...), Grid grid, void* stream, const Arguments&... arguments) {
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(grid.blocks),
                                  dim3(grid.threads),
                                  grid.shared_bytes,
                                  static_cast<cudaStream_t>(stream),
                                  &early,
                                  known_device().starts_early ? 1U : 0U};
  const void* places[] = {&arguments...};
  check_cuda(cudaLaunchKernelExC(&config, reinterpret_cast<const void*>(kernel), const_cast<void**>(places)));
}

}  // namespace

const Device& current_device() { return known_device().figures; }

void launch(const Schedule& schedule, const Scaling& scaling, const void* from, void* to, void* stream) {
  if (schedule.kind == KernelKind::copy)
    return check_cuda(cudaMemcpyAsync(to, from, schedule.bytes, cudaMemcpyDefault, static_cast<cudaStream_t>(stream)));
  const auto* input = static_cast<const char*>(from);
  with_operation(scaling, schedule.element_bytes, static_cast<char*>(to), [&](auto operation, char* output) {
    using Operation = decltype(operation);
    if (const auto& tile = schedule.tile; schedule.kind == KernelKind::tile) {
      constexpr uint32_t given_unasked = 48 << 10;
      if (tile.shared_bytes > given_unasked)
        check_cuda(cudaFuncSetAttribute(tile_kernel<Operation>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                        max_shared_bytes));
      return start(tile_kernel<Operation>, {tile.blocks, tile.threads, tile.shared_bytes}, stream, input, output,
                   operation, tile);
    }
    const auto& direct = schedule.direct;
    with_body<Operation>(direct.layout, [&](auto body) {
      start(direct_kernel<typename decltype(body)::type, Operation>,
            {direct.layout.walk.blocks, direct.layout.walk.threads, 0}, stream, input, output, operation, direct);
    });
  });
}

void launch(const BatchKernel& kernel, void* stream) {
  start(batch_kernel, {kernel.blocks, batch_threads, 0}, stream, kernel);
}

void launch(const ExchangeKernel& kernel, void* data, void* stream) {
  with_move(kernel.element_bytes, [&](auto move) {
    start(exchange_kernel<typename decltype(move)::Element>, {kernel.blocks, exchange_threads, 0}, stream,
          static_cast<char*>(data), kernel);
  });
}

}  // namespace axisflip::detail
