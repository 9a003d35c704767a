#include "run/variables.hpp"
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "os/variable.hpp"

namespace gpuvet::run {

namespace {

// The beginnings of names, from the CUDA Programming Guide's "CUDA Environment Variables" and cuBLAS's manual.
constexpr auto disturbing = std::to_array<std::string_view>(
    {"NVIDIA_TF32_OVERRIDE", "CUBLAS_", "CUBLASLT_", "CUDA_LAUNCH_BLOCKING", "CUDA_FORCE_", "CUDA_DISABLE_",
     "CUDA_MODULE_", "CUDA_MANAGED_FORCE_DEVICE_ALLOC", "CUDA_DEVICE_MAX_", "CUDA_DEVICE_DEFAULT_",
     "CUDA_DEVICE_WAITS_ON_EXCEPTION", "CUDA_AUTO_BOOST", "CUDA_SCALE_LAUNCH_QUEUES",
     "CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "CUDA_GRAPHS_USE_NODE_PRIORITY"});
// A share of a GPU under MPS or HAMi, and a profiler.
constexpr auto limiting = std::to_array<std::string_view>(
    {"CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "CUDA_MPS_CLIENT_PRIORITY", "CUDA_DEVICE_SM_LIMIT", "CUDA_INJECTION64_PATH"});

/// GKE's device plugin mounts the driver here, and leaves it to the image to put that on the loader's path.
void add_mounted_driver() {
  const std::string folder = "/usr/local/nvidia/lib64";
  if (access((folder + "/libnvidia-ml.so.1").c_str(), F_OK) != 0) return;
  const auto path = os::variable("LD_LIBRARY_PATH");
  setenv("LD_LIBRARY_PATH", (path.empty() ? folder : path + ":" + folder).c_str(), 1);
}

}  // namespace

void settle_variables(Request& request) {
  add_mounted_driver();
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto name = text.substr(0, text.find('='));
    const auto begins_it = [&](std::string_view start) { return name.starts_with(start); };
    if (std::ranges::any_of(disturbing, begins_it)) request.cleared_variables.emplace_back(name);
    if (std::ranges::any_of(limiting, begins_it)) request.limiting_variables.emplace_back(name);
  }
  for (const auto& name : request.cleared_variables) unsetenv(name.c_str());
}

}  // namespace gpuvet::run
