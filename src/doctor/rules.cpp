#include "doctor/rules.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "doctor/codes.hpp"
#include "doctor/device_code.hpp"
#include "hardware/gpus.hpp"
#include "verdict/rules.hpp"

namespace gpuvet::doctor {
namespace {

std::string copy_text(const LibraryCopy& copy) {
  return fmt::format("{} ({}{})", copy.path, copy.version.known() ? *copy.version + ", " : "", route_text(copy.via));
}

class Doctor {
 public:
  explicit Doctor(const Environment& facts)
      : facts_(facts),
        is_shell_(facts.kind == TargetKind::shell),
        broken_(is_shell_ ? Severity::warn : Severity::fail) {
    if (facts.software.cuda_driver.known()) driver_ = CudaVersion::of(*facts.software.cuda_driver);
  }

  std::vector<Finding> run() {
    judge_driver();
    for (const auto& missing : facts_.missing_symbols) judge_symbol(missing);
    for (const auto& library : facts_.libraries) {
      judge_copy(library);
      judge_toolkit(library);
    }
    for (const auto& file : facts_.replaced)
      findings_.add(
          code.library_replaced, Severity::warn,
          fmt::format("the process still runs {}, which has since been deleted or replaced, and was not examined",
                      file));
    judge_compilers();
    if (facts_.empty_path_element)
      findings_.add(code.library_empty_path, Severity::warn,
                    "LD_LIBRARY_PATH has an empty element, which means the current folder");
    return findings_.joined();
  }

 private:
  void judge_driver() {
    const auto& software = facts_.software;
    const auto library = std::ranges::find(facts_.libraries, "libcuda.so.1", &UsedLibrary::name);
    const bool compat = library != facts_.libraries.end() && library->used && contains(library->used->path, "/compat");
    if (!compat || !software.driver.known() || !software.kernel_module.known() ||
        *software.driver == *software.kernel_module) {
      verdict::judge_driver_versions(software, findings_);
    } else {
      judge_forward_compatibility(*library->used);
    }
    const bool arch_known =
        std::ranges::any_of(facts_.gpus, [](const TargetGpu& gpu) { return gpu.capability.has_value(); });
    if (!driver_ || !arch_known) {
      findings_.add(code.doctor_unknown, Severity::info,
                    fmt::format("{} here, so nothing was checked against that",
                                !driver_ && !arch_known ? "there is no driver and no known GPU"
                                : driver_               ? "there is no known GPU"
                                                        : "there is no driver"));
    }
  }

  void judge_forward_compatibility(const LibraryCopy& copy) {
    const auto& module = *facts_.software.kernel_module;

    if (version_numbers(*copy.version) < version_numbers(module)) {
      findings_.add(
          code.driver_compat, Severity::fail,
          fmt::format("{} wins, and is older than the host's driver, {}: error 803", copy_text(copy), module));
    } else if (std::ranges::any_of(facts_.gpus, is_geforce, &TargetGpu::name)) {
      findings_.add(code.driver_compat, Severity::fail,
                    fmt::format("{} wins, and a GeForce has no forward compatibility: error 804", copy_text(copy)));
    } else {
      findings_.add(code.driver_compat, Severity::info,
                    fmt::format("{} gives forward compatibility over the host's driver, {}", copy_text(copy), module));
    }
  }

  void judge_symbol(const MissingSymbol& missing) {
    auto message = fmt::format(
        "{} needs {}, which {}", missing.needed_by, missing.symbol,
        missing.used ? "the copy that wins lacks: " + copy_text(*missing.used) : "no library that it loads has");
    if (missing.would_work) {
      const bool shadowed = missing.used->via == Route::ld_library_path && missing.would_work->via != Route::elsewhere;
      message += fmt::format(". {} has it: {}", copy_text(*missing.would_work),
                             shadowed ? fmt::format("take {} out of LD_LIBRARY_PATH", missing.used->folder)
                             : missing.used->via == Route::rpath || missing.used->via == Route::preload
                                 ? "name that file in LD_PRELOAD"
                                 : fmt::format("put {} first in LD_LIBRARY_PATH", missing.would_work->folder));
    }
    findings_.add(code.library_symbol_missing, broken_, message);
  }

  void judge_copy(const UsedLibrary& library) {
    const auto real =
        std::ranges::find_if(library.others, [](const LibraryCopy& copy) { return !copy.stub && !copy.damaged; });
    if (!library.used) {
      const auto elsewhere = real == library.others.end()
                                 ? ""
                                 : fmt::format(". There is {}: add {} to LD_LIBRARY_PATH", real->path, real->folder);
      // A build host has no driver, and needs none.
      const bool no_driver = library.name.starts_with("libcuda.") && facts_.kind != TargetKind::program &&
                             facts_.kind != TargetKind::library;
      return findings_.add(
          code.library_missing, no_driver ? Severity::info : broken_,
          fmt::format("{} needs {}, which is on no search path{}", library.needed_by, library.name, elsewhere));
    }
    const auto& used = *library.used;
    if (used.damaged) {
      return findings_.add(code.library_damaged,
                           library.name.ends_with(".so") && library.needed_by.empty() ? Severity::warn : broken_,
                           fmt::format("{} wins, and is empty, cut or no library{}", copy_text(used),
                                       real == library.others.end() ? "" : "; a sound one is " + real->path));
    }
    if (used.stub) {
      // Under its name for the linker, only some programs open it.
      return findings_.add(
          code.library_stub, library.name.ends_with(".so") ? Severity::warn : Severity::fail,
          fmt::format("{} is the linker's stub {}, whose calls all fail{}", library.name, copy_text(used),
                      real == library.others.end() ? "" : "; the real one is " + real->path));
    }
    const auto explained = [&](const MissingSymbol& missing) {
      return missing.used && missing.used->path == used.path;
    };
    const auto bundled = std::ranges::find_if(library.others, [](const LibraryCopy& copy) {
      return copy.via == Route::runpath || copy.via == Route::rpath || copy.via == Route::wheel;
    });
    if ((used.via != Route::ld_library_path && used.via != Route::preload) || bundled == library.others.end() ||
        std::ranges::any_of(facts_.missing_symbols, explained))
      return;
    const bool harmless = used.version.known() && bundled->version.known() &&
                          version_numbers(*used.version) >= version_numbers(*bundled->version);
    findings_.add(code.library_shadowed, harmless ? Severity::info : Severity::warn,
                  fmt::format("{} shadows the bundled {}", copy_text(used), copy_text(*bundled)));
  }

  void judge_toolkit(const UsedLibrary& library) {
    if (library.cuda && driver_ && !driver_starts(*driver_, *library.cuda)) {
      return findings_.add(
          code.toolkit_too_new, broken_,
          fmt::format("{} is of CUDA {}, which needs driver {}. This driver runs CUDA {}, and gives error 35",
                      library.used->path, library.cuda->text(), driver_for({library.cuda->major, 0}), driver_->text()));
    }
    for (const auto& gpu : facts_.gpus) {
      if (gpu.capability) judge_device_code(library, *gpu.capability, driver_, broken_, findings_);
    }
  }

  void judge_compilers() {
    if (facts_.compilers.empty()) return;
    // What is already built does not depend on the compiler.
    const auto fault = is_shell_ ? Severity::warn : Severity::info;
    const auto& first = facts_.compilers.front();
    if (first.math_libs)
      findings_.add(code.nvcc_math_libs, Severity::info,
                    fmt::format("{} is the HPC SDK's, which keeps cuBLAS and the other maths libraries in {}",
                                first.path, *first.math_libs));
    if (!first.version.known()) return;
    const auto version = CudaVersion::of(*first.version);
    for (const auto& other : facts_.compilers) {
      const auto theirs = CudaVersion::of(other.version.value_or(*first.version));
      if (theirs == version) continue;
      findings_.add(code.nvcc_shadowed, theirs > version ? fault : Severity::info,
                    fmt::format("{} ({}) wins, as it comes before {} ({}) on PATH", first.path, version.text(),
                                other.path, theirs.text()));
    }
    for (const auto& gpu : facts_.gpus) {
      const auto dropped = gpu.capability ? toolkit_that_drops(*gpu.capability) : std::nullopt;
      if (!gpu.capability || (version >= first_toolkit_for(*gpu.capability) && (!dropped || version < *dropped)))
        continue;
      findings_.add(
          code.nvcc_architecture, fault,
          fmt::format("nvcc {} cannot compile for sm_{}, which needs nvcc {}", version.text(), *gpu.capability,
                      dropped ? fmt::format("{} or earlier", dropped->major - 1)
                              : first_toolkit_for(*gpu.capability).text() + " or later"));
    }
    if (!driver_ || *driver_ == version) return;
    if (!driver_starts(*driver_, version)) {
      return findings_.add(code.toolkit_too_new, fault,
                           fmt::format("what nvcc {} builds needs driver {}, and this driver runs CUDA {}",
                                       version.text(), driver_for({version.major, 0}), driver_->text()));
    }
    findings_.add(
        code.nvcc_version, Severity::info,
        fmt::format(
            "nvidia-smi says CUDA {}, the newest that the driver runs in full, and nvcc is {}. That is no fault{}",
            driver_->text(), version.text(),
            version > *driver_ ? ", if you build cubins for your GPU: the driver cannot compile this nvcc's PTX" : ""));
  }

  const Environment& facts_;
  bool is_shell_;
  /// A library that a shell can reach may never be used.
  Severity broken_;
  std::optional<CudaVersion> driver_;
  verdict::Findings findings_;
};

}  // namespace

Environment judge(Environment environment) {
  environment.findings = Doctor(environment).run();
  environment.verdict = verdict::verdict_of(environment.findings);
  environment.remedy = verdict::remedy_of(environment.findings);
  return environment;
}

}  // namespace gpuvet::doctor
