// Asks Slurm about one job, for `gpuvet why --job`. It only reads.
#pragma once

#include <string>

#include "model/job_evidence.hpp"

namespace gpuvet::cli {

/// With its nodes, and with those of its output files that exist. Throws InputError where Slurm does not know the job.
SlurmJob ask_slurm(const std::string& job_id);

}  // namespace gpuvet::cli
