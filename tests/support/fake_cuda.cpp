// A libcuda.so.1 that hangs or crashes as it is loaded, for the one GPU that FAKE_CUDA_VICTIM names. It computes
// nothing.
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string_view>

namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

__attribute__((constructor)) void misbehave() {
  if (variable("FAKE_CUDA_VICTIM").empty() || variable("FAKE_CUDA_VICTIM") != variable("CUDA_VISIBLE_DEVICES")) return;
  if (variable("FAKE_CUDA") == "crash") static_cast<void>(std::raise(SIGSEGV));
  sleep(120);
}

}  // namespace
