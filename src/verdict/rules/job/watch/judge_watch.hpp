// Judges the recording of `gpuvet watch`.
#pragma once

#include "model/report.hpp"

namespace gpuvet::verdict {

/// Fills in the results, the judgement and the job of a report that has a recording.
Report judge_watch(Report report);

/// The largest job of such a report, for use as a baseline. Empty where it shows no job.
std::optional<WatchSummary> watch_summary(const Report& report);

}  // namespace gpuvet::verdict
