// Each file's cubins and PTX against the GPUs, and its CUDA against the driver.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>

#include "base/text.hpp"
#include "doctor/codes.hpp"
#include "doctor/frameworks.hpp"
#include "doctor/rules/advice.hpp"
#include "doctor/rules/rules.hpp"
#include "toolkits/components.hpp"

namespace gpuvet::doctor {
namespace {

using Fits = std::function<bool(const CodeImage&)>;

int containers_with(const DeviceCode& compiled, const Fits& fits) {
  int count = 0;
  for (const auto& [images, containers] : compiled) count += std::ranges::any_of(images, fits) ? containers : 0;
  return count;
}

/// Libraries keep some kernels for one architecture alone, so only a small share means that a GPU is not served.
bool serves(const DeviceCode& compiled, int capability, const Fits& also = [](const CodeImage&) { return true; }) {
  int best = 0;
  for (const auto& [images, containers] : compiled) {
    for (const auto& image : images)
      best = std::max(best, containers_with(compiled, [&](const CodeImage& any) { return any.arch == image.arch; }));
  }
  return 10 * containers_with(compiled,
                              [&](const CodeImage& image) { return image.runs_on(capability) && also(image); }) >
         best;
}

int oldest_ptx_for(const DeviceCode& compiled, int capability) {
  int oldest = INT32_MAX;
  for (const auto& [images, containers] : compiled) {
    for (const auto& image : images)
      oldest = image.ptx && image.runs_on(capability) ? std::min(oldest, image.isa) : oldest;
  }
  return oldest;
}

std::string build_that_fits(int capability) {
  const auto dropped = toolkit_that_drops(capability);
  return fmt::format("a build for sm_{} with {} would run", capability,
                     dropped ? fmt::format("CUDA {} or earlier", dropped->major - 1)
                             : fmt::format("CUDA {} or later", first_toolkit_for(capability).text()));
}

class CodeRules {
 public:
  CodeRules(const Environment& facts, Causes& causes)
      : facts_(facts), causes_(causes), adviser_(facts), driver_(facts.driver_cuda()) {}

  void run() {
    for (const auto& package : facts_.packages) {
      if (package.cuda) judge_package(package);
    }
    for (const auto& library : facts_.libraries) {
      if (!library.used || is_overwritten(facts_, library.used->path) || is_explained(library.packages)) continue;
      if (library.cuda && driver_ && !driver_starts(*driver_, *library.cuda)) {
        too_new(library.used->path + " is of", *library.cuda, library.cuda->text(), library.name, library.packages);
        continue;
      }
      for (const int capability : facts_.capabilities()) judge_code(library, capability);
    }
  }

 private:
  /// Another build is needed anyway.
  bool is_explained(const std::vector<std::string>& packages) const {
    return !packages.empty() && std::ranges::all_of(packages, [&](const std::string& name) {
      const bool no_cuda =
          facts_.package(name)->extends_torch && causes_.blames(code.package_cpu_only, facts_.packages[0].name);
      return no_cuda || facts_.package(name)->is_replaced() ||
             (facts_.package(name)->extends_torch && causes_.blames(code.package_mismatch, name)) ||
             causes_.blames(code.toolkit_too_new, name) || causes_.blames(code.library_missing, name) ||
             contains(dropped_, name);
    });
  }

  /// An extension that shares PyTorch's fault is mended with it.
  std::string cause_of(const FindingKind& kind, const std::vector<std::string>& packages) const {
    if (packages.empty()) return "all";
    const UsedPackage* torch = adviser_.torch();
    return facts_.package(packages[0])->extends_torch && torch != nullptr && causes_.blames(kind, torch->name)
               ? torch->name
               : packages[0];
  }

  Advice other_build(const std::vector<std::string>& packages) const {
    return packages.empty() ? Advice{} : adviser_.other_build(*facts_.package(packages[0]));
  }

  void too_new(const std::string& what, CudaVersion cuda, const std::string& cuda_text, const std::string& subject,
               const std::vector<std::string>& packages) {
    const int driver = driver_for({cuda.major, 0});
    auto advice = other_build(packages);
    if (!advice.command.empty())
      advice.text = fmt::format("Upgrade the driver to {} or later. Or keep the driver, and change the package. {}",
                                driver, advice.text);
    causes_.add({code.toolkit_too_new, causes_.broken(),
                 fmt::format("{} CUDA {}, which needs driver {}. This driver runs CUDA {}, and gives error 35", what,
                             cuda_text, driver, driver_->text()),
                 "driver", subject, packages, advice});
  }

  /// Its CUDA's major says this much, even where it compiles its kernels as it runs.
  void judge_package(const UsedPackage& package) {
    if (is_explained({package.name})) return;
    const auto cuda = CudaVersion::of(*package.cuda);
    const auto built = fmt::format("{} {} is built for", package.name, package.version);
    for (const int capability : facts_.capabilities()) {
      const auto dropped = toolkit_that_drops(capability);
      if (!dropped || cuda < *dropped) continue;
      dropped_.push_back(package.name);
      return causes_.add({code.code_no_image,
                          Severity::fail,
                          fmt::format("{} CUDA {}, which has no code for sm_{}; {}", built, *package.cuda, capability,
                                      build_that_fits(capability)),
                          fmt::format("{} {}", cause_of(code.code_no_image, {package.name}), capability),
                          package.name,
                          {package.name},
                          other_build({package.name})});
    }
    if (driver_ && !driver_starts(*driver_, cuda)) too_new(built, cuda, *package.cuda, package.name, {package.name});
  }

  bool has_sibling_for(const UsedLibrary& library, int capability) const {
    return std::ranges::any_of(facts_.libraries, [&](const UsedLibrary& other) {
      const bool same_package = !other.packages.empty() && contains(library.packages, other.packages[0]);
      return &other != &library && same_package && !toolkits::is_cuda_name(other.name) &&
             serves(other.code, capability);
    });
  }

  void judge_code(const UsedLibrary& library, int capability) {
    const auto& compiled = library.code;
    if (compiled.empty() || serves(compiled, capability, [](const CodeImage& image) { return !image.ptx; })) return;
    const auto& file = library.used->path;
    const bool spare = library.optional && has_sibling_for(library, capability);
    const bool special =
        serves_few_gpus(library.name) && (facts_.kind != TargetKind::library || !library.packages.empty());
    const auto add = [&](const FindingKind& kind, Severity severity, const std::string& message) {
      causes_.add({kind, severity, message, fmt::format("{} {}", cause_of(kind, library.packages), capability),
                   library.name, library.packages,
                   severity == Severity::info || library.packages.empty()
                       ? Advice{}
                       : adviser_.code_for(*facts_.package(library.packages[0]), library, capability)});
    };
    const auto has = [&](bool cubin_only) {
      return containers_with(compiled, [&](const CodeImage& image) {
               return image.runs_on(capability) && (!cubin_only || !image.ptx);
             }) > 0;
    };
    if (!serves(compiled, capability)) {
      // cuBLASLt has ten times the kernels for new GPUs as for old ones, and serves both.
      if (spare || special || (has(false) && library.name.starts_with("libcublasLt"))) return;
      add(code.code_no_image, has(false) ? Severity::warn : causes_.broken(),
          fmt::format("{} has {} code for sm_{} (cubins: {}; PTX: {}), which gives error 209; {}", file,
                      has(false) ? "next to no" : "no", capability, fmt::join(library.cubins, " "),
                      fmt::join(library.ptx, " "), build_that_fits(capability)));
    } else if (driver_ && !serves(compiled, capability, [&](const CodeImage& image) {
                 return !image.ptx || cuda_of_ptx(image.isa) <= *driver_;
               })) {
      if (special) return;
      const int isa = oldest_ptx_for(compiled, capability);
      add(code.code_ptx_too_new, spare ? Severity::warn : causes_.broken(),
          fmt::format("for sm_{} {} has only PTX {}.{}, which needs driver {}. This driver runs CUDA {}, and "
                      "gives error 222: minor-version compatibility does not cover PTX",
                      capability, file, isa / 10, isa % 10, driver_for(cuda_of_ptx(isa)), driver_->text()));
    } else {
      add(code.code_jit, Severity::info,
          fmt::format("{} has {} kernels for sm_{} as PTX alone, which the driver compiles at first use", file,
                      has(true) ? "some" : "its", capability));
    }
  }

  const Environment& facts_;
  Causes& causes_;
  Adviser adviser_;
  std::optional<CudaVersion> driver_;
  /// Packages whose CUDA no longer knows a GPU.
  std::vector<std::string> dropped_;
};

}  // namespace

void judge_device_code(const Environment& facts, Causes& causes) { CodeRules(facts, causes).run(); }

}  // namespace gpuvet::doctor
