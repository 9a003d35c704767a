#pragma once

namespace gpuvet::worker {

/// The child process's main loop: does what the supervisor asks, until it hangs up. Returns the exit status.
int serve();

}  // namespace gpuvet::worker
