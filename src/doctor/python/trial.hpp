// `--run`: the one part of the doctor that executes what it inspects.
#pragma once

#include "doctor/frameworks.hpp"
#include "doctor/loader.hpp"

namespace gpuvet::doctor {

/// Imports the framework in a child, which runs a small kernel and tells what it has mapped.
Trial run_trial(const Path& python, const Framework& framework, double most_seconds);

}  // namespace gpuvet::doctor
