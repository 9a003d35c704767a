// What only their source tells about frameworks and NVIDIA's libraries: what they open, and where they look.
#pragma once

#include <span>

#include "doctor/environment.hpp"

namespace gpuvet::doctor {

/// Lists are words with spaces between, and paths are patterns of the shell below site-packages.
struct Framework {
  /// From this version on, it opens these of NVIDIA's wheels by path, in this order, before anything needs them.
  struct Preload {
    std::string_view since, stems;
  };

  std::string_view title;
  /// The packages that it consists of. The first that is installed gives its name and version.
  std::string_view packages;
  /// A file with a line that starts with the key, and gives its CUDA in quotes.
  std::string_view cuda_file = {}, cuda_key = {};
  /// Libraries that it loads before any preload, and those that it loads at import or on first use of the GPU.
  std::string_view first = {}, loads = {};
  /// Libraries that it loads only for some GPUs or uses.
  std::string_view optional = {};
  /// NVIDIA's libraries that the first of `loads` opens by name.
  std::string_view opens = {};
  /// The newest first.
  std::array<Preload, 2> preloads = {};
  /// It preloads only if the program makes this call.
  std::string_view preload_call = {};
  /// Where the loader finds nothing, it tries NVIDIA's wheels.
  bool falls_back_to_wheels = false;
  /// Its import brings in PyTorch, if that is installed.
  bool imports_torch = false;
  /// It refuses a library that is older than its packages declare, and these packages unless their versions are equal.
  bool checks_versions = false;
  std::string_view same_version = {};
  /// Nobody installs it for the CPU alone on purpose, where there is a GPU.
  bool wants_gpu = false;
  /// What to install for CUDA `{0}`, with pip and with conda. Empty where no build can be chosen by name.
  std::string_view pip = {}, conda = {};
  /// What stands for `{1}` there, where one name is for several majors.
  std::string_view before_cuda_13 = {};
  /// Python that runs a kernel, asserts its result, and sets `gpu` to the device's name.
  std::string_view trial = {};
};

/// PyTorch comes first, as others build on it.
std::span<const Framework> frameworks();
inline const Framework& pytorch() { return frameworks().front(); }
/// Null for a package that has no row.
const Framework* framework_of(const UsedPackage& package);

/// These come from PyTorch's own index, and refuse a PyTorch of another CUDA major.
bool ships_with_torch(std::string_view package);

/// "libcufft.so.11" for cufft and 12. Empty where it is not known.
std::optional<std::string> soname_in(std::string_view stem, int cuda_major);
/// The CUDA major of a SONAME that belongs to one alone.
std::optional<int> cuda_major_of(std::string_view soname);
/// NVIDIA's wheel that has this library, such as "nvidia-cufft-cu12", where there is one.
std::optional<std::string> wheel_with(std::string_view soname, int cuda_major);

/// The parts that cuDNN's front library opens by name, as "libcudnn_ops.so". None for an unknown major version.
std::vector<std::string> cudnn_parts(int major);

/// The back end beside it that a library opens at run time, as a pattern.
std::optional<std::string> back_end_of(std::string_view soname);

/// NVIDIA's libraries for features that only some GPUs have. Their lack of code for the others is no fault.
bool serves_few_gpus(std::string_view library);

bool is_torch_library(std::string_view name);
bool is_torch_symbol(std::string_view symbol);

}  // namespace gpuvet::doctor
