// Linked into the programs of stand_ins.py with --wrap, to make this machine look like a smaller or a slower one.
#include <cuda_runtime_api.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

namespace {

std::size_t setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? 0 : std::strtoull(value, nullptr, 10);
}

}  // namespace

// CUDA 12 gives cudaGetDeviceProperties a suffix through a macro.
#define JOIN(prefix, function) prefix##function
#define REAL(function) JOIN(__real_, function)
#define WRAP(function) JOIN(__wrap_, function)

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
decltype(cudaGetDeviceProperties) REAL(cudaGetDeviceProperties);
decltype(cudaMemGetInfo) REAL(cudaMemGetInfo);
decltype(cudaLaunchKernelExC) REAL(cudaLaunchKernelExC);
void* REAL(dlopen)(const char* file, int flags);

cudaError_t WRAP(cudaGetDeviceProperties)(cudaDeviceProp* properties, int device) {
  const auto status = REAL(cudaGetDeviceProperties)(properties, device);
  if (const auto kibibytes = setting("STAND_IN_SHARED_KIB")) properties->sharedMemPerBlockOptin = kibibytes << 10U;
  return status;
}

/// The first call takes all memory but what is to be left, for the life of the process.
cudaError_t WRAP(cudaMemGetInfo)(std::size_t* free, std::size_t* total) {
  static const auto taken = [&] {
    const auto left = setting("STAND_IN_FREE_MIB") << 20U;
    void* rest = nullptr;
    const auto status = REAL(cudaMemGetInfo)(free, total);
    return status == cudaSuccess && left > 0 ? cudaMalloc(&rest, *free - left) : status;
  }();
  return taken == cudaSuccess ? REAL(cudaMemGetInfo)(free, total) : taken;
}

/// The SDC test launches its kernels so. The first then reserves stack, as one that calls into the driver does.
cudaError_t WRAP(cudaLaunchKernelExC)(const cudaLaunchConfig_t* shape, const void* kernel, void** arguments) {
  static const auto bytes = setting("STAND_IN_STACK_BYTES");
  static const auto raised = bytes > 0 ? cudaDeviceSetLimit(cudaLimitStackSize, bytes) : cudaSuccess;
  return raised == cudaSuccess ? REAL(cudaLaunchKernelExC)(shape, kernel, arguments) : raised;
}

void* WRAP(dlopen)(const char* file, int flags) {
  void* library = REAL(dlopen)(file, flags);
  if (library != nullptr && file != nullptr && std::strstr(file, "libcublasLt") != nullptr) {
    static const auto slept = sleep(static_cast<unsigned>(setting("STAND_IN_LOAD_SECONDS")));
    static_cast<void>(slept);
  }
  return library;
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
