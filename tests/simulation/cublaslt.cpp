// A libcublasLt.so.12 whose GEMM takes the time that the scenario's rates give. It can be slow to load.
#include <cublasLt.h>
#include <unistd.h>

#include "simulation/world.hpp"

using namespace gpuvet::simulation;

namespace {

struct Layout {
  cudaDataType type;
  std::uint64_t side;
};

const Layout& layout_of(cublasLtMatrixLayout_t handle) { return *reinterpret_cast<const Layout*>(handle); }

struct TypeFacts {
  const char* kind;
  std::size_t bytes;
};

TypeFacts facts_of(cudaDataType type) {
  switch (type) {
    case CUDA_R_64F: return {"tensor fp64", 8};
    case CUDA_R_32F: return {"tensor tf32", 4};
    case CUDA_R_32I: return {"", 4};
    case CUDA_R_8F_E4M3: return {"tensor fp8", 1};
    case CUDA_R_8I: return {"tensor int8", 1};
    default: return {"tensor fp16", 2};
  }
}

/// As in a slow read, the dynamic loader holds its lock meanwhile.
__attribute__((constructor)) void load_slowly() {
  usleep(static_cast<useconds_t>(1e6 * world().scenario.value("cublaslt_load_seconds", 0.0)));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
std::size_t cublasLtGetVersion() { return 120902; }
cublasStatus_t cublasLtCreate(cublasLtHandle_t*) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t) { return CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t*, cublasComputeType_t, cudaDataType_t) {
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t, cublasLtMatmulDescAttributes_t, const void*,
                                              std::size_t) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t*) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t, cublasLtMatmulPreferenceAttributes_t,
                                                    const void*, std::size_t) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, std::uint64_t rows,
                                          std::uint64_t, std::int64_t) {
  *layout = reinterpret_cast<cublasLtMatrixLayout_t>(new Layout{type, rows});
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  delete &layout_of(layout);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t input,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t, int, cublasLtMatmulHeuristicResult_t*,
                                              int* found) {
  *found = world().scenario["teraops"].contains(facts_of(layout_of(input).type).kind) ? 1 : 0;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t, const void*, const void*,
                              cublasLtMatrixLayout_t input, const void*, cublasLtMatrixLayout_t, const void*,
                              const void*, cublasLtMatrixLayout_t, void* result, cublasLtMatrixLayout_t output,
                              const cublasLtMatmulAlgo_t*, void*, std::size_t, cudaStream_t stream) {
  const std::scoped_lock lock(world().mutex);
  const auto side = layout_of(input).side;
  const auto bytes = side * side * facts_of(layout_of(output).type).bytes;
  if (world().may_launch(stream, result, bytes) != cudaSuccess) return CUBLAS_STATUS_EXECUTION_FAILED;
  world().memory.write(result, bytes, computed);
  world().compute(stream, facts_of(layout_of(input).type).kind, static_cast<double>(2 * side * side * side));
  return CUBLAS_STATUS_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
