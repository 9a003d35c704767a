// Compiles every kernel for every operation, and launches them.
#include <map>
#include <mutex>
#include <optional>

#include "batch.hpp"
#include "conversion.hpp"
#include "exchange.hpp"
#include "kernels.cuh"

namespace axisflip::detail {
namespace {

/// Another kernel leaves the constant cache empty, and a thread would then miss on one line of its arguments after the
/// other. So each warp first reads a different line, and the misses overlap.
__device__ __forceinline__ void warm_first_layout(const BatchKernel& kernel) {
  constexpr uint32_t line_bytes = 64;
  const uint32_t at = kernel.first_layout_at + threadIdx.x / warp_threads * line_bytes;
  // The compiler keeps only a read that is used. This use changes nothing.
  if (at < sizeof(kernel.room) && bits_at<uint32_t>(kernel.room + at) == 0x9e3779b9) __nanosleep(0);
}

__global__ void __launch_bounds__(batch_threads) batch_kernel(const __grid_constant__ BatchKernel kernel) {
  constexpr uint32_t first_wave = 2048;
  if (blockIdx.x < first_wave) warm_first_layout(kernel);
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
  Device properties;
  /// Whether a kernel may be launched while the one before it in the stream still runs, which hides the gap between
  /// them. Only code compiled for sm_90 or later waits by itself, and graphs take such launches from CUDA 12.3.
  bool starts_early;
};

KnownDevice ask_about(int number) {
  const auto attribute_of = [&](cudaDeviceAttr attribute) {
    int value = 0;
    check_cuda(cudaDeviceGetAttribute(&value, attribute, number));
    return value;
  };
  Device device{attribute_of(cudaDevAttrMultiProcessorCount), attribute_of(cudaDevAttrMaxThreadsPerMultiProcessor),
                attribute_of(cudaDevAttrMaxSharedMemoryPerMultiprocessor), attribute_of(cudaDevAttrL2CacheSize)};
  constexpr double share_of_peak = 0.895;  // measured: 0.90 on an H100, 0.89 on an H200
  const double peak =
      2e3 * attribute_of(cudaDevAttrMemoryClockRate) * attribute_of(cudaDevAttrGlobalMemoryBusWidth) / 8;
  // A GPU that shares the host's memory may report no bandwidth.
  if (peak > 0) device.copy_bytes_per_second = share_of_peak * peak;
  if (const int kilohertz = attribute_of(cudaDevAttrClockRate); kilohertz > 0)
    device.cycles_per_second = 1e3 * kilohertz;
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

/// The graph node that a launch into the stream would follow. It is empty unless the stream is being captured, and null
/// unless there is exactly one.
std::optional<cudaGraphNode_t> last_captured_node(cudaStream_t stream) {
  auto status = cudaStreamCaptureStatusNone;
  const cudaGraphNode_t* nodes = nullptr;
  size_t count = 0;
#if CUDART_VERSION >= 13000
  const cudaGraphEdgeData* edges = nullptr;
  check_cuda(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes, &edges, &count));
#elif CUDART_VERSION >= 12030
  const cudaGraphEdgeData* edges = nullptr;
  check_cuda(cudaStreamGetCaptureInfo_v3(stream, &status, nullptr, nullptr, &nodes, &edges, &count));
#else
  check_cuda(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes, &count));
#endif
  if (status != cudaStreamCaptureStatusActive) return std::nullopt;
  return count == 1 ? nodes[0] : nullptr;
}

}  // namespace

const Device& current_device() { return known_device().properties; }

void start_kernel(const void* kernel, Grid grid, void* stream, const void** arguments) {
  constexpr uint32_t shared_bytes_given_unasked = 48 << 10;
  if (grid.shared_bytes > shared_bytes_given_unasked)
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, max_shared_bytes));
  // In a graph, an early start costs 0.15 us unless the kernel before it allows that. Ours are known to.
  thread_local cudaGraphNode_t own_last_node = nullptr;
  auto* const queue = static_cast<cudaStream_t>(stream);
  const bool can_start_early = known_device().starts_early;
  const auto follows = can_start_early ? last_captured_node(queue) : std::nullopt;
  const bool starts_early = can_start_early && (!follows || *follows == own_last_node);
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(grid.blocks),     dim3(grid.threads), grid.shared_bytes, queue, &early,
                                  starts_early ? 1U : 0U};
  check_cuda(cudaLaunchKernelExC(&config, kernel, const_cast<void**>(arguments)));
  if (follows) own_last_node = last_captured_node(queue).value_or(nullptr);
}

void launch(const Schedule& schedule, const Scaling& scaling, const void* from, void* to, void* stream) {
  if (schedule.kind == KernelKind::copy)
    return check_cuda(cudaMemcpyAsync(to, from, schedule.bytes, cudaMemcpyDefault, static_cast<cudaStream_t>(stream)));
  with_operation(scaling, schedule.element_bytes, [&](const auto& operation) {
    launch_with(schedule, operation, static_cast<const char*>(from), static_cast<char*>(to), stream);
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
