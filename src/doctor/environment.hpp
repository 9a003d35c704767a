// What `gpuvet doctor` finds: the driver, compilers and libraries that something would use. Member names are its
// JSON's.
#pragma once

#include <array>

#include "hardware/compatibility.hpp"
#include "model/report.hpp"

namespace gpuvet::doctor {

GPUVET_ENUM(TargetKind, shell, program, library, python, process)

/// How the loader comes to a file, in the order in which it looks. `wheel`: a framework loads it by its path.
/// `elsewhere`: it is in a toolkit, and on no search path.
GPUVET_ENUM(Route, mapped, preload, path, rpath, ld_library_path, runpath, wheel, cache, default_folder, elsewhere)

inline std::string_view route_text(Route route) {
  constexpr std::array texts{"mapped",           "by LD_PRELOAD",         "by its path",
                             "by RPATH",         "by LD_LIBRARY_PATH",    "by RUNPATH",
                             "in a wheel",       "by the loader's cache", "in a default folder",
                             "on no search path"};
  return texts.at(static_cast<std::size_t>(route));
}

GPUVET_ENUM(Installer, pip, uv, conda)
/// Whether a package will run on the GPU. `at_risk`: it starts, and a warning is about it.
GPUVET_ENUM(Outlook, runs, at_risk, cpu_only, fails, unknown)

struct LibraryCopy {
  /// With links followed.
  std::string path;
  Route via = Route::path;
  Text version;
  bool stub = false;
  bool damaged = false;
  /// Where the loader finds it, before links are followed.
  std::string folder;
  GPUVET_FIELDS(path, via, version, stub, damaged, folder)

  bool is_sound() const { return !stub && !damaged; }
};

struct UsedLibrary {
  std::string name;
  /// Empty where it is opened at run time.
  std::string needed_by;
  std::optional<LibraryCopy> used;
  std::vector<LibraryCopy> others;
  std::vector<std::string> cubins, ptx;
  DeviceCode code;
  /// The CUDA that it belongs to or was built with, where that shows.
  std::optional<CudaVersion> cuda;
  /// The Python packages that load it. What PyTorch loads is not counted again for its extensions.
  std::vector<std::string> packages;
  /// One of several that its package chooses among, by GPU or by use.
  bool optional = false;
  /// Of a missing library: the package that installed it, as "name==version".
  std::optional<std::string> lost_from;
  GPUVET_FIELDS_BUT((code, cuda, optional, lost_from), name, needed_by, used, others, cubins, ptx, packages)
};

struct MissingSymbol {
  std::string symbol, needed_by;
  /// The copy that should have it, and another that does.
  std::optional<LibraryCopy> used, would_work;
  std::vector<std::string> packages;
  GPUVET_FIELDS(symbol, needed_by, used, would_work, packages)
};

/// Two parts of one library, such as cuDNN, that one process would load from two versions.
struct MixedParts {
  std::string library;
  LibraryCopy first, second;
  /// The first is a package's renamed copy, which is made to work with parts from elsewhere.
  bool by_design = false;
  std::vector<std::string> packages;
  GPUVET_FIELDS(library, first, second, by_design, packages)
};

/// A file that two packages installed, and that now is not the one which is wanted.
struct Overwrite {
  std::string path, wanted, wanted_version, by;
  GPUVET_FIELDS(path, wanted, wanted_version, by)
};

/// Something that is installed or loaded in another version than a package declares.
struct UnmetNeed {
  /// As an installer takes it, such as "nvidia-cudnn-cu12>=9.8", and what is there.
  std::string requirement, found;
  /// Where a library that belongs to no package is meant.
  std::optional<LibraryCopy> copy;
  GPUVET_FIELDS(requirement, found, copy)
};

/// What `--run` saw.
struct Trial {
  bool passed = false;
  /// The GPU's name, or why it failed.
  std::string outcome;
  /// CUDA's libraries in the child's memory.
  std::vector<std::string> mapped;
  GPUVET_FIELDS(passed, outcome, mapped)
};

/// A Python package that uses CUDA or PyTorch.
struct UsedPackage {
  std::string name, version;
  Installer installer = Installer::pip;
  /// Its row's title in the table of frameworks.
  std::optional<std::string> framework;
  /// What it was built for: "12.4", or "12" where only that much shows. Empty for the CPU alone.
  std::optional<std::string> cuda;
  bool extends_torch = false;
  /// The version of PyTorch that it pins.
  std::optional<std::string> torch_pin;
  /// Nothing says that it needs its GPU code.
  bool gpu_optional = false;
  /// It finds CUDA only if the program calls this first.
  std::optional<std::string> first_call;
  std::vector<Overwrite> overwritten;
  std::vector<UnmetNeed> unmet;
  std::optional<Trial> trial;
  Outlook outlook = Outlook::unknown;  // judged
  std::optional<std::string> reason;   // judged
  GPUVET_FIELDS(name, version, installer, framework, cuda, extends_torch, torch_pin, gpu_optional, first_call,
                overwritten, unmet, trial, outlook, reason)

  /// Its own files are now another package's, which explains whatever else they lack.
  bool is_replaced() const { return std::ranges::count(overwritten, name, &Overwrite::wanted) > 0; }
};

struct Compiler {
  std::string path;
  Text version;
  /// In the HPC SDK: where cuBLAS and the other maths libraries are.
  std::optional<std::string> math_libs;
  GPUVET_FIELDS(path, version, math_libs)
};

struct TargetGpu {
  std::string name;
  std::optional<int> capability;
  GPUVET_FIELDS(name, capability)
};

struct Environment {
  Judgement judgement;
  TargetKind kind = TargetKind::shell;
  std::string target;
  /// `driver` is the version of the libcuda.so.1 that would be loaded.
  Software software;
  std::vector<TargetGpu> gpus;
  /// CUDA libraries that a process has mapped, and whose files are gone.
  std::vector<std::string> replaced;
  /// In the order of PATH.
  std::vector<Compiler> compilers;
  std::vector<UsedLibrary> libraries;
  std::vector<MissingSymbol> missing_symbols;
  bool empty_path_element = false;
  /// The machine has a GPU, and no libcuda.so.1 is on a search path.
  bool no_driver_library = false;
  /// The libcuda.so.1 that wins is not the one that came with the kernel module.
  bool forward_compatibility = false;
  std::vector<MixedParts> mixed;
  /// The folder of the Python environment.
  std::optional<std::string> prefix;
  std::vector<UsedPackage> packages;
  GPUVET_FIELDS_BUT((replaced), judgement, kind, target, software, gpus, compilers, libraries, missing_symbols,
                    empty_path_element, no_driver_library, forward_compatibility, mixed, prefix, packages)

  /// Null where there is none.
  const UsedPackage* package(std::string_view name) const {
    const auto found = std::ranges::find(packages, name, &UsedPackage::name);
    return found == packages.end() ? nullptr : &*found;
  }
  std::optional<CudaVersion> driver_cuda() const {
    return software.cuda_driver.known() ? std::optional(CudaVersion::of(*software.cuda_driver)) : std::nullopt;
  }
  /// Of the GPUs that are known.
  std::vector<int> capabilities() const {
    std::vector<int> known;
    for (const auto& gpu : gpus) {
      if (gpu.capability) known.push_back(*gpu.capability);
    }
    return known;
  }
};

}  // namespace gpuvet::doctor
