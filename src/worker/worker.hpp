// The worker process, which makes every call to CUDA and NVML for the supervisor.
#pragma once

#include "checks/catalog.hpp"

namespace gpuvet::worker {

/// The child process's main loop: does what the supervisor asks, until it hangs up. Returns the exit status.
int serve(const std::vector<checks::Check>& catalog = checks::catalog());

}  // namespace gpuvet::worker
