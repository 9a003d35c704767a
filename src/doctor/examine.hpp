#pragma once

#include "doctor/environment.hpp"

namespace gpuvet::doctor {

struct DoctorOptions {
  std::string target, root = "/";
  /// In place of this machine's. The driver is its version, such as 550.54, or its CUDA's, such as 12.4.
  std::optional<int> capability;
  std::optional<std::string> driver;
};

/// The facts, not yet judged. Throws InputError.
Environment examine(const DoctorOptions& options);

}  // namespace gpuvet::doctor
