#include <fmt/format.h>

#include <algorithm>

#include "checks/cublaslt.hpp"
#include "checks/gemm_timing.hpp"

namespace gpuvet::checks {
namespace {

bool has_tensor_type(int capability, GemmType type) {
  switch (type) {
    case GemmType::fp64: return capability == 80 || (capability >= 90 && capability < 110);
    case GemmType::tf32:
    case GemmType::bf16: return capability >= 80;
    case GemmType::fp8: return capability >= 89;
    case GemmType::int8: return capability >= 75;
    default: return true;
  }
}

/// FP64 is slow enough to need no more than 4096. Any size must fit in memory.
unsigned tensor_gemm_size(const Context& context, GemmType type) {
  unsigned size = type == GemmType::fp64 ? 4096 : filling_gemm_size(context);
  const auto element_bytes = 2 * gemm_input_bytes(type) + 2 * gemm_output_bytes(type);
  for (const auto room = context.usable_memory(); element_bytes * size * size > room;) size /= 2;
  if (size < 2048) throw gpu::CudaError(cudaErrorMemoryAllocation, "sizing matrices");
  return size;
}

void measure_tensor_type(Context& context, const CublasLt& blas, const char* name, GemmType type) {
  try {
    if (!has_tensor_type(context.cuda().capability(), type)) throw Skip("this GPU's tensor cores lack the type");
    const GemmProblem problem(type, tensor_gemm_size(context, type), context.stream());
    const LtGemm gemm(blas, problem);
    const auto timing = time_gemm(context, problem, [&] { gemm.run(context.stream()); }, 7);
    context.record_rate(name, problem.teraflop(), timing).note = fmt::format("{}^3, {}", problem.size, blas.version());
  } catch (const Skip& why) {
    context.record_unknown(name, {Absence::not_supported, why.what()});
  }
}

void run_compute_tensor(Context& context) {
  const CublasLt blas;
  context.progress();
  measure_tensor_type(context, blas, "fp64", GemmType::fp64);
  measure_tensor_type(context, blas, "tf32", GemmType::tf32);
  measure_tensor_type(context, blas, "fp16", GemmType::fp16);
  measure_tensor_type(context, blas, "bf16", GemmType::bf16);
  measure_tensor_type(context, blas, "fp8", GemmType::fp8);
  measure_tensor_type(context, blas, "int8", GemmType::int8);
  const auto& metrics = context.result().metrics;
  if (std::ranges::none_of(metrics, [](const Metric& metric) { return metric.value.known(); })) {
    throw Skip("cuBLASLt has no tensor kernel for this GPU");
  }
}

}  // namespace

Check compute_tensor() {
  return {{.id = "compute.tensor",
           .summary = "Matrix products on the tensor cores",
           .needs = {"cuBLASLt"},
           .metrics = {{"fp64", "TFLOP/s"},
                       {"tf32", "TFLOP/s"},
                       {"fp16", "TFLOP/s"},
                       {"bf16", "TFLOP/s"},
                       {"fp8", "TFLOP/s"},
                       {"int8", "TOP/s"}}},
          run_compute_tensor};
}

}  // namespace gpuvet::checks
