// Puts the logs that `why` was given together: it sorts them into jobs, and joins the logs of each job into its
// evidence.
#pragma once

#include "formats/job/job_log.hpp"

namespace gpuvet::formats {

/// The logs of each job, oldest job first. One job may have a file for each node, rank or stream, so two logs belong to
/// different jobs only where they contradict each other: in their Slurm job ids, in their times, or in what one rank
/// did.
std::vector<std::vector<JobLog>> sort_into_jobs(std::vector<JobLog> logs);

JobEvidence assemble_job(const std::vector<JobLog>& logs);

/// The host that a kernel log or a tool's output is from, by its path: "dmesg/node7.txt" or "node7/dmesg.txt". Empty
/// where the path does not tell.
std::string host_in_path(const std::string& path, const std::set<std::string>& known_hosts);

/// Gives the times that have no year the year of those that do.
void settle_years(WhyEvidence& evidence);

}  // namespace gpuvet::formats
