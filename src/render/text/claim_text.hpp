// The claim for one machine.
#pragma once

#include "model/report.hpp"

namespace gpuvet::render {

/// One page for a vendor: which part, what it did, and the command that shows it again.
/// `files` has a line for each file that goes with it.
std::string claim_text(const Report& report, const std::vector<std::string>& files);

/// The list of files at the end of a claim.
std::string files_text(const std::vector<std::string>& files);

}  // namespace gpuvet::render
