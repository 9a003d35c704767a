#pragma once

#include "run/runner.hpp"

namespace gpuvet::replay {

/// Runs the plan's command on each GPU that is free, side by side. The report is not yet judged.
Report replay_job(const run::RunOptions& options, Replay plan);

}  // namespace gpuvet::replay
