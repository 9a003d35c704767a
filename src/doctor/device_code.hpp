#pragma once

#include "doctor/environment.hpp"
#include "verdict/findings.hpp"

namespace gpuvet::doctor {

/// A file's cubins and PTX against a GPU, and its PTX against the driver. `broken` is the severity of what cannot run.
void judge_device_code(const UsedLibrary& library, int capability, std::optional<CudaVersion> driver, Severity broken,
                       verdict::Findings& findings);

}  // namespace gpuvet::doctor
