#include "checks/launch/probe.hpp"

#include "gpu/device.cuh"
#include "gpu/pattern.hpp"

namespace gpuvet::checks {
namespace {

__constant__ ProbeArguments::Far far_constants;

__global__ void probe_kernel(std::uint64_t* word, std::uint64_t value) { *word = *word * probe_factor + value; }

__device__ void add_row(std::uint64_t* word, const ProbeArguments::Near& near, const ProbeArguments::Far& far,
                        unsigned row) {
  std::uint64_t sum = 0;
  for (const auto& column : near.values) sum += column[row];
  for (const auto& column : far.values) sum += column[row];
  *word = *word * probe_factor + sum;
}

__global__ void constants_kernel(std::uint64_t* word, const __grid_constant__ ProbeArguments::Near near, unsigned row) {
  add_row(word, near, far_constants, row);
}

#if CUDART_VERSION >= 12010
__global__ void arguments_kernel(std::uint64_t* word, const __grid_constant__ ProbeArguments all, unsigned row) {
  add_row(word, all.near, all.far, row);
}
#endif

}  // namespace

void launch_probe(std::uint64_t* word, std::uint64_t value, cudaStream_t stream) {
  probe_kernel<<<1, 1, 0, stream>>>(word, value);
  gpu::check_launch();
}

#if CUDART_VERSION >= 12010
void launch_with_arguments(std::uint64_t* word, const ProbeArguments& arguments, unsigned row, cudaStream_t stream) {
  arguments_kernel<<<1, 1, 0, stream>>>(word, arguments, row);
  gpu::check_launch();
}
#else
void launch_with_arguments(std::uint64_t*, const ProbeArguments&, unsigned, cudaStream_t) {
  throw gpu::CudaError(cudaErrorNotSupported, "launching a kernel");
}
#endif

void launch_with_constants(std::uint64_t* word, const ProbeArguments& arguments, unsigned row, cudaStream_t stream) {
  gpu::check(
      cudaMemcpyToSymbolAsync(far_constants, &arguments.far, sizeof arguments.far, 0, cudaMemcpyHostToDevice, stream),
      "copying to constant memory");
  constants_kernel<<<1, 1, 0, stream>>>(word, arguments.near, row);
  gpu::check_launch();
}

gpu::Steps ProbeWords::steps(const std::function<void()>& before, const std::function<void()>& work) {
  return {.prepare =
              [this, before](unsigned) {
                gpu::set_bytes(words_, 0, stream_);
                stream_.wait();
                before();
              },
          .work = [work](gpu::Tally*) { work(); },
          .verify =
              [this](gpu::Tally* tally) {
                gpu::copy(uploaded_, gpu::view_of(expected_), stream_);
                gpu::compare(words_, uploaded_, tally, stream_);
              },
          .output = words_};
}

}  // namespace gpuvet::checks
