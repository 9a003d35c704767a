#pragma once

#include "formats/evidence/sorter.hpp"

namespace gpuvet::formats {

struct EvidenceFile {
  /// Empty where it is the only one.
  std::string name;
  HostEvidence evidence;
};

/// One machine's files as a report, which is not yet judged. `run` is a report of gpuvet's own, where they came with
/// one. Throws InputError where they are of several machines.
Report join_evidence(std::vector<EvidenceFile> files, const std::optional<Report>& run = {});

}  // namespace gpuvet::formats
