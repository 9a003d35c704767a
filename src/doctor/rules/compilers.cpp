// The nvcc on PATH against the others, the GPU and the driver.
#include <fmt/format.h>

#include "doctor/codes.hpp"
#include "doctor/rules/rules.hpp"

namespace gpuvet::doctor {

void judge_compilers(const Environment& facts, Causes& causes) {
  if (facts.compilers.empty()) return;
  // What is already built does not depend on the compiler.
  const auto fault = facts.kind == TargetKind::shell ? Severity::warn : Severity::info;
  const auto& first = facts.compilers.front();
  if (first.math_libs)
    causes.add({code.nvcc_math_libs, Severity::info,
                fmt::format("{} is the HPC SDK's, which keeps cuBLAS and the other maths libraries in {}", first.path,
                            *first.math_libs)});
  if (!first.version.known()) return;
  const auto version = CudaVersion::of(*first.version);
  for (const auto& other : facts.compilers) {
    const auto theirs = CudaVersion::of(other.version.value_or(*first.version));
    if (theirs == version) continue;
    causes.add({code.nvcc_shadowed, theirs > version ? fault : Severity::info,
                fmt::format("{} ({}) wins, as it comes before {} ({}) on PATH", first.path, version.text(), other.path,
                            theirs.text())});
  }
  for (const auto& gpu : facts.gpus) {
    const auto dropped = gpu.capability ? toolkit_that_drops(*gpu.capability) : std::nullopt;
    if (!gpu.capability || (version >= first_toolkit_for(*gpu.capability) && (!dropped || version < *dropped)))
      continue;
    causes.add({code.nvcc_architecture, fault,
                fmt::format("nvcc {} cannot compile for sm_{}, which needs nvcc {}", version.text(), *gpu.capability,
                            dropped ? fmt::format("{} or earlier", dropped->major - 1)
                                    : first_toolkit_for(*gpu.capability).text() + " or later")});
  }
  const auto driver = facts.driver_cuda();
  if (!driver || *driver == version) return;
  if (!driver_starts(*driver, version)) {
    return causes.add({code.toolkit_too_new, fault,
                       fmt::format("what nvcc {} builds needs driver {}, and this driver runs CUDA {}", version.text(),
                                   driver_for({version.major, 0}), driver->text())});
  }
  causes.add(
      {code.nvcc_version, Severity::info,
       fmt::format(
           "nvidia-smi says CUDA {}, the newest that the driver runs in full, and nvcc is {}. That is no fault{}",
           driver->text(), version.text(),
           version > *driver ? ", if you build cubins for your GPU: the driver cannot compile this nvcc's PTX" : "")});
}

}  // namespace gpuvet::doctor
