#include "checks/gemm/gemm_problem.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cmath>
#include <type_traits>

#include "gpu/device.cuh"

namespace gpuvet::checks {
namespace {

constexpr unsigned period_of_a = 251;
constexpr unsigned period_of_b = 241;
constexpr unsigned gemm_data_threads = 256;

/// An element may be off by `relative` of itself, for the output's rounding, plus `absolute` of a typical element, for
/// the accumulator's.
template <class InputType, class OutputType>
struct GemmFormat {
  using Input = InputType;
  using Output = OutputType;
  double relative, absolute;
};

template <class Use>
auto with_format(GemmType type, Use use) {
  switch (type) {
    case GemmType::fp64: return use(GemmFormat<double, double>{0x1p-40, 0x1p-38});
    case GemmType::fp32: return use(GemmFormat<float, float>{0x1p-14, 0x1p-12});
    case GemmType::tf32: return use(GemmFormat<float, float>{0x1p-10, 0x1p-9});
    case GemmType::fp16: return use(GemmFormat<__half, __half>{0x1p-9, 0x1p-9});
    case GemmType::bf16: return use(GemmFormat<__nv_bfloat16, __nv_bfloat16>{0x1p-7, 0x1p-9});
    // Tensor cores add FP8 products with about 14 bits.
    case GemmType::fp8: return use(GemmFormat<__nv_fp8_e4m3, __nv_bfloat16>{0x1p-4, 0x1p-4});
    default: return use(GemmFormat<signed char, int>{0, 0});
  }
}

template <class T>
__device__ double as_double(T value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<double>(value);
  } else {
    return static_cast<float>(value);
  }
}

template <class T>
__device__ T from_double(double value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<T>(value);
  } else {
    return T(static_cast<float>(value));
  }
}

template <class T>
__device__ gpu::Word bits_of(T value) {
  gpu::Word bits = 0;
  memcpy(&bits, &value, sizeof(value));
  return bits;
}

/// A block fills one column.
template <class T>
__global__ void gemm_fill_kernel(T* matrix, unsigned size, unsigned period, bool tf32) {
  for (unsigned row = threadIdx.x; row < size; row += blockDim.x) {
    double value = gpu::uniform((gpu::Word{period} << 40U) + (gpu::Word{blockIdx.x % period} << 20U) + row);
    if constexpr (std::is_integral_v<T>) value *= 127;
    // Only values that TF32 holds exactly, so that the reference need not know how the hardware rounds.
    if (tf32) value = __uint_as_float(__float_as_uint(static_cast<float>(value)) & 0xffffe000U);
    matrix[std::size_t{blockIdx.x} * size + row] = from_double<T>(value);
  }
}

/// A warp works out one element.
template <class T>
__global__ void gemm_reference_kernel(const T* a, const T* b, unsigned size, double* reference) {
  const T* left = a + std::size_t{blockIdx.x} * size;
  const T* right = b + std::size_t{blockIdx.y} * size;
  double sum = 0;
  for (unsigned k = threadIdx.x; k < size; k += 32) sum += as_double(left[k]) * as_double(right[k]);
  for (unsigned distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  if (threadIdx.x == 0) reference[blockIdx.y * period_of_a + blockIdx.x] = sum;
}

/// A block checks one column.
template <class T>
__global__ void gemm_verify_kernel(const T* c, unsigned size, const double* reference, double relative, double absolute,
                                   gpu::Tally* tally) {
  for (unsigned row = threadIdx.x; row < size; row += blockDim.x) {
    const T* element = c + std::size_t{blockIdx.x} * size + row;
    const double expected = reference[blockIdx.x % period_of_b * period_of_a + row % period_of_a];
    const bool close = fabs(as_double(*element) - expected) <= relative * fabs(expected) + absolute;
    if (!close) gpu::note_mismatch(tally, element, bits_of(from_double<T>(expected)), bits_of(*element));
  }
  gpu::note_checked(tally, std::size_t{size} * size);
}

}  // namespace

std::size_t gemm_input_bytes(GemmType type) {
  return with_format(type, [](auto format) { return sizeof(typename decltype(format)::Input); });
}

std::size_t gemm_output_bytes(GemmType type) {
  return with_format(type, [](auto format) { return sizeof(typename decltype(format)::Output); });
}

GemmProblem::GemmProblem(GemmType type, unsigned size, cudaStream_t stream)
    : type(type),
      size(size),
      a(gpu::Buffer::device(gemm_input_bytes(type) * size * size)),
      b(gpu::Buffer::device(a.bytes)),
      c(gpu::Buffer::device(gemm_output_bytes(type) * size * size)),
      reference_(gpu::Buffer::device(sizeof(double) * period_of_a * period_of_b)) {
  with_format(type, [&](auto format) {
    using Input = typename decltype(format)::Input;
    auto* left = static_cast<Input*>(a.data);
    auto* right = static_cast<Input*>(b.data);
    gemm_fill_kernel<<<size, gemm_data_threads, 0, stream>>>(left, size, period_of_a, type == GemmType::tf32);
    gemm_fill_kernel<<<size, gemm_data_threads, 0, stream>>>(right, size, period_of_b, type == GemmType::tf32);
    const dim3 distinct(size < period_of_a ? size : period_of_a, size < period_of_b ? size : period_of_b);
    gemm_reference_kernel<<<distinct, 32, 0, stream>>>(left, right, size, static_cast<double*>(reference_.data));
  });
  gpu::check_launch();
}

void GemmProblem::verify(gpu::Tally* tally, cudaStream_t stream) const {
  const double typical = std::sqrt(size) / 3;
  with_format(type, [&](auto format) {
    gemm_verify_kernel<<<size, gemm_data_threads, 0, stream>>>(static_cast<typename decltype(format)::Output*>(c.data),
                                                               size, static_cast<double*>(reference_.data),
                                                               format.relative, format.absolute * typical, tally);
  });
  gpu::check_launch();
}

}  // namespace gpuvet::checks
