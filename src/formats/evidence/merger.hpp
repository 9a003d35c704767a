// Combines what all files say about one machine into one report.
#pragma once

#include "formats/evidence/parsed_output.hpp"

namespace gpuvet::formats {

/// The report is not yet judged. `run` is a report of gpuvet's own, if the files came with one. Throws InputError if
/// the files are of several machines.
Report merge_evidence(std::vector<FileEvidence> files, std::optional<Report> run = {});

}  // namespace gpuvet::formats
