// Kernels that do next to nothing, and whose result still proves that each one ran, in order, with its arguments.
#pragma once

#include <cstdint>

#include "gpu/timer.hpp"

namespace gpuvet::checks {

/// Each kernel replaces a word by `word * probe_factor + value`.
constexpr std::uint64_t probe_factor = 0x9e3779b97f4a7c15;

void launch_probe(std::uint64_t* word, std::uint64_t value, cudaStream_t stream);

/// 32,000 bytes. A launch's value is the sum of one row, so that reading them costs next to nothing.
struct ProbeArguments {
  static constexpr unsigned columns = 32, rows = 125;
  /// The first four columns are 4,000 bytes, which fit in any kernel's arguments.
  static constexpr unsigned near_columns = 4;
  struct Near {
    std::uint64_t values[near_columns][rows];
  } near;
  struct Far {
    std::uint64_t values[columns - near_columns][rows];
  } far;
};

/// Passes all as arguments. Throws CudaError with cudaErrorNotSupported before CUDA 12.1 and driver 530.
void launch_with_arguments(std::uint64_t* word, const ProbeArguments& arguments, unsigned row, cudaStream_t stream);
/// Passes `near` as arguments, and copies `far` to constant memory first.
void launch_with_constants(std::uint64_t* word, const ProbeArguments& arguments, unsigned row, cudaStream_t stream);

/// Words on the GPU, and what the host knows that they must become.
class ProbeWords {
 public:
  ProbeWords(unsigned count, const gpu::Stream& stream)
      : stream_(stream),
        words_(gpu::Buffer::device(8 * count)),
        uploaded_(gpu::Buffer::device(8 * count)),
        expected_(count) {}

  /// Notes that a kernel will add `value` to a word, and returns that word.
  std::uint64_t* expect(unsigned word, std::uint64_t value) {
    expected_[word] = expected_[word] * probe_factor + value;
    return words_.as<std::uint64_t>() + word;
  }
  void forget() { expected_.assign(expected_.size(), 0); }

  /// Steps that clear the words, wait until the GPU is idle, call `before`, time `work`, and verify.
  gpu::Steps steps(const std::function<void()>& before, const std::function<void()>& work);

 private:
  const gpu::Stream& stream_;
  gpu::Buffer words_, uploaded_;
  std::vector<std::uint64_t> expected_;
};

}  // namespace gpuvet::checks
