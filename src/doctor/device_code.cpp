#include "doctor/device_code.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "doctor/codes.hpp"

namespace gpuvet::doctor {
namespace {

int containers_with(const DeviceCode& compiled, const std::function<bool(const CodeImage&)>& fits) {
  int count = 0;
  for (const auto& [images, containers] : compiled) count += std::ranges::any_of(images, fits) ? containers : 0;
  return count;
}

std::string build_that_fits(int capability) {
  const auto dropped = toolkit_that_drops(capability);
  return fmt::format("a build for sm_{} with {} would", capability,
                     dropped ? fmt::format("CUDA {} or earlier", dropped->major - 1)
                             : fmt::format("CUDA {} or later", first_toolkit_for(capability).text()));
}

}  // namespace

void judge_device_code(const UsedLibrary& library, int capability, std::optional<CudaVersion> driver, Severity broken,
                       verdict::Findings& findings) {
  const auto& compiled = library.code;
  int best = 0;
  int oldest_isa = INT32_MAX;
  for (const auto& [images, containers] : compiled) {
    for (const auto& image : images) {
      best = std::max(best, containers_with(compiled, [&](const CodeImage& any) { return any.arch == image.arch; }));
      if (image.ptx && image.runs_on(capability)) oldest_isa = std::min(oldest_isa, image.isa);
    }
  }
  // Libraries keep some kernels for one architecture alone, so only a small share means that a GPU is not served.
  const auto serves = [&](const std::function<bool(const CodeImage&)>& also) {
    return 10 *
               containers_with(compiled, [&](const CodeImage& image) { return image.runs_on(capability) && also(image); }) >
           best;
  };
  if (compiled.empty() || serves([](const CodeImage& image) { return !image.ptx; })) return;
  const auto& file = library.used->path;
  if (!serves([](const CodeImage&) { return true; })) {
    const bool stray = containers_with(compiled, [&](const CodeImage& image) { return image.runs_on(capability); }) > 0;
    findings.add(code.code_no_image, stray ? Severity::warn : broken,
                 fmt::format("{} has {} code for sm_{} (cubins: {}; PTX: {}), which gives error 209; {} run", file,
                             stray ? "next to no" : "no", capability, fmt::join(library.cubins, " "),
                             fmt::join(library.ptx, " "), build_that_fits(capability)));
  } else if (driver &&
             !serves([&](const CodeImage& image) { return !image.ptx || cuda_of_ptx(image.isa) <= *driver; })) {
    findings.add(code.code_ptx_too_new, broken,
                 fmt::format("for sm_{} {} has only PTX {}.{}, which needs driver {}. This driver runs CUDA {}, and "
                             "gives error 222: minor-version compatibility does not cover PTX",
                             capability, file, oldest_isa / 10, oldest_isa % 10, driver_for(cuda_of_ptx(oldest_isa)),
                             driver->text()));
  } else {
    findings.add(
        code.code_jit, Severity::info,
        fmt::format(
            "{} has {} kernels for sm_{} as PTX alone, which the driver compiles at first use", file,
            containers_with(compiled, [&](const CodeImage& image) { return !image.ptx && image.runs_on(capability); }) > 0
                ? "some"
                : "its",
            capability));
  }
}

}  // namespace gpuvet::doctor
