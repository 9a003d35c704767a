// Collects the facts about an environment, which the doctor's rules then judge.
#pragma once

#include "doctor/environment.hpp"

namespace gpuvet::doctor {

struct DoctorOptions {
  std::string target, root = "/";
  /// In place of this machine's. The driver is its version, such as 550.54, or its CUDA's, such as 12.4.
  std::optional<int> capability;
  std::optional<std::string> driver;
  /// Import each framework in a child, which may take this long.
  bool run = false;
  double trial_seconds = 0;
};

/// The facts, not yet judged. Throws InputError.
Environment examine(const DoctorOptions& options);

}  // namespace gpuvet::doctor
