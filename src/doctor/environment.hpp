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
  GPUVET_FIELDS_BUT((code, cuda), name, needed_by, used, others, cubins, ptx)
};

struct MissingSymbol {
  std::string symbol, needed_by;
  /// The copy that should have it, and another that does.
  std::optional<LibraryCopy> used, would_work;
  GPUVET_FIELDS(symbol, needed_by, used, would_work)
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
  Verdict verdict = Verdict::pass;  // judged
  Remedy remedy = Remedy::none;     // judged
  std::vector<Finding> findings;    // judged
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
  GPUVET_FIELDS_BUT((replaced), verdict, remedy, findings, kind, target, software, gpus, compilers, libraries,
                    missing_symbols, empty_path_element)
};

}  // namespace gpuvet::doctor
