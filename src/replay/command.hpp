// Runs the user's command once, and makes a digest of its output. This happens in a keeper process (see job.hpp).
#pragma once

#include <functional>

#include "model/replay.hpp"

namespace gpuvet::replay {

/// Returns when the command has ended or `should_stop` returns true. By then it has killed every process that descends
/// from this one, including those in other process groups and sessions. So call it only in a child of its own.
ReplayRun run_command(const Replay& plan, const std::string& gpu, const std::function<bool()>& should_stop);

}  // namespace gpuvet::replay
