#include "checks/collective/nccl_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <nccl.h>

#include <cstdlib>

#include "base/pattern.hpp"
#include "checks/harness/optional_library.hpp"
#include "hardware/compatibility.hpp"
#include "os/mapped_file.hpp"

namespace gpuvet::checks {
namespace {

/// No call gives the CUDA version that NCCL was built with, but the line that it logs at start-up has it. That text is
/// in the first 3 MB of the file, before the device code.
std::optional<CudaVersion> cuda_of_nccl(const os::Library& library) {
  constexpr std::size_t searched_bytes = 16U << 20U;
  Dl_info object{};
  if (dladdr(library.find<void>("ncclGetVersion"), &object) == 0) return std::nullopt;
  const os::MappedFile file(object.dli_fname);
  static const Pattern banner{R"(NCCL version [\w.]+\+cuda(?P<cuda>\d+\.\d+))"};
  const auto match = banner.search(file.bytes().substr(0, searched_bytes));
  return match ? std::optional(CudaVersion::of(match["cuda"])) : std::nullopt;
}

std::string objection_to_nccl(const os::Library& library, int capability) {
  const int version = nccl_version_of(library);
  if (version < NCCL_VERSION(2, 13, 0)) return "it is older than NCCL 2.13";
  if (capability < 100) return "";

  // A build for an older CUDA has only PTX for Blackwell. The driver takes over a minute to compile that on a B200
  // (NVIDIA/nccl#1646), and on an RTX 5090 the result makes illegal memory accesses (NVIDIA/nccl#2418 and #1852).
  const auto built_with = cuda_of_nccl(library);
  const auto needed = first_toolkit_for(capability / 10 * 10);
  if (built_with && *built_with < needed)
    return fmt::format("it was built with CUDA {}, and this GPU needs a build with CUDA {} or later",
                       built_with->text(), needed.text());
  // Before 2.26 its kernels ask for more shared memory than these GPUs have (NVIDIA/nccl#1637). The wheels 2.26.2 and
  // 2.26.2.post1 have one version number, and only their CUDA tells the faulty one from the fixed one.
  if (capability / 10 == 12 && version < (built_with ? NCCL_VERSION(2, 26, 0) : NCCL_VERSION(2, 26, 3)))
    return "it is too old for this GPU, which needs NCCL 2.26.2.post1 or later";
  return "";
}

}  // namespace

int nccl_version_of(const os::Library& library) {
  int version = 0;
  if (auto* get = library.find<decltype(ncclGetVersion)>("ncclGetVersion")) get(&version);
  return version;
}

os::Library load_nccl(int capability) {
  auto library =
      load_optional({"libnccl.so.2"}, [&](const os::Library& copy) { return objection_to_nccl(copy, capability); });
  // These versions allocate host memory with NUMA calls that Docker denies, and have no fallback. A site's value
  // stands.
  if (const int version = nccl_version_of(library);
      version >= NCCL_VERSION(2, 24, 0) && version < NCCL_VERSION(2, 26, 3))
    setenv("NCCL_CUMEM_HOST_ENABLE", "0", 0);
  return library;
}

}  // namespace gpuvet::checks
