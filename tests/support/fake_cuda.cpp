// A libcuda.so.1 that hangs or crashes as it is loaded, for the one GPU that FAKE_CUDA_VICTIM names. It computes
// nothing. In place of what a load does to a machine, it copies the folder FAKE_CUDA_EFFECTS over the one above that.
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

__attribute__((constructor)) void misbehave() {
  if (const std::filesystem::path effects = variable("FAKE_CUDA_EFFECTS"); !effects.empty()) {
    using Option = std::filesystem::copy_options;
    std::filesystem::copy(effects, effects.parent_path(), Option::recursive | Option::overwrite_existing);
  }
  if (variable("FAKE_CUDA_VICTIM").empty() || variable("FAKE_CUDA_VICTIM") != variable("CUDA_VISIBLE_DEVICES")) return;
  if (variable("FAKE_CUDA") == "crash") static_cast<void>(std::raise(SIGSEGV));
  sleep(120);
}

}  // namespace

/// The simulated GPUs need no description of a tensor.
extern "C" int cuTensorMapEncodeTiled() { return 0; }

/// The runtime asks this first, and gives up on an old driver.
extern "C" int cuDriverGetVersion(int* version) {
  *version = static_cast<int>(std::strtol(std::string(variable("FAKE_CUDA_VERSION")).c_str(), nullptr, 10));
  return 0;
}
