// The judge of `gpuvet why`: from the evidence of one or more jobs and their hosts, to the answer and its findings.
#pragma once

#include "model/job_evidence.hpp"

namespace gpuvet::verdict {

/// Sets the report's `job` and `judgement`.
void judge_job(WhyEvidence evidence, Report& report);

}  // namespace gpuvet::verdict
