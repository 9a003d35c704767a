// Which drivers, toolkits and device code go together.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"

namespace gpuvet {

/// The numbers of "12.4.131", to compare as numbers.
std::vector<int> version_numbers(std::string_view version);

/// By as many numbers as both have, so that 9.1.0 is 9.1.0.70.
std::strong_ordering compare_versions(std::string_view one, std::string_view other);

/// A CUDA release, such as 12.4.
struct CudaVersion {
  int major = 0, minor = 0;

  static CudaVersion of(std::string_view version);
  std::string text() const;
  auto operator<=>(const CudaVersion&) const = default;
};

/// The newest CUDA that a driver, such as "550.54.15", runs in full.
CudaVersion cuda_of_driver(std::string_view driver);
/// The first driver branch that runs it in full.
int driver_for(CudaVersion cuda);
/// A program starts on any driver of its CUDA's major version, or a later one.
inline bool driver_starts(CudaVersion driver, CudaVersion program) { return driver.major >= program.major; }
/// For a PTX version of 84, 12.4.
CudaVersion cuda_of_ptx(int isa);

/// The first toolkit that compiles for a compute capability, and the first that no longer does.
CudaVersion first_toolkit_for(int capability);
std::optional<CudaVersion> toolkit_that_drops(int capability);

struct CodeImage {
  bool ptx = false;
  int arch = 0;
  /// "a" for this architecture alone, and "f" for its family.
  std::string suffix;
  /// Of PTX: 84 for version 8.4.
  int isa = 0;

  std::string name() const { return std::to_string(arch) + suffix; }
  bool runs_on(int capability) const;
  auto operator<=>(const CodeImage&) const = default;
};

/// For each set of images, the number of containers that hold just those. The driver takes one image from a container.
using DeviceCode = std::map<std::vector<CodeImage>, int>;

/// In rising order, such as "80" and "90a".
std::vector<std::string> architectures_of(const DeviceCode& code, bool ptx);

}  // namespace gpuvet
