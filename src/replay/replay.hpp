// The schedule of `gpuvet replay`.
#pragma once

#include "run/runner.hpp"

namespace gpuvet::replay {

/// Runs the plan's command on each GPU that is free, side by side. The report is not yet judged.
/// No run may take longer than `timeout_seconds`. Throws InputError if the user's folder cannot be protected.
Report replay_job(const run::RunOptions& options, Replay plan, double timeout_seconds);

}  // namespace gpuvet::replay
