// Presents a watch as a run of gpuvet with the job as its load, so that the rules on the machine apply unchanged.
#pragma once

#include "verdict/rules/job/watch/watched_job.hpp"

namespace gpuvet::verdict::watching {

/// Only the job's GPUs are selected. Xid events become entries of the kernel log.
Report as_run(const WatchedJob& job);

/// The same run, with the error counters and the log as they were at its start.
Report before_the_watch(Report run);

}  // namespace gpuvet::verdict::watching
