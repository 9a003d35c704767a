// The claim for several nodes.
#pragma once

#include "model/comparison.hpp"

namespace gpuvet::render {

/// A row for each faulty part, its evidence, and the nodes that were not tested.
std::string fleet_claim_text(const Comparison& comparison, const std::vector<FaultyPart>& parts,
                             const std::vector<std::string>& files);

/// The same rows for a vendor's spreadsheet.
std::string faulty_parts_csv(const std::vector<FaultyPart>& parts);

}  // namespace gpuvet::render
