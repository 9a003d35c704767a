// The text format of `gpuvet doctor`.
#pragma once

#include "doctor/environment.hpp"

namespace gpuvet::doctor {

/// Of a judged environment: what is used, what loses, and the findings.
std::string doctor_text(const Environment& environment, bool colour);

}  // namespace gpuvet::doctor
