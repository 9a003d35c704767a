// Which findings are symptoms of which. A cause takes in its symptoms on the same GPU, so one fault gives one finding.
#pragma once

#include "verdict/core/codes.hpp"

namespace gpuvet::verdict {

using Symptoms = std::vector<FindingKind>;

/// The findings that this kind of cause can explain.
const Symptoms& symptoms_of(const FindingKind& cause);

/// Whether it only says that something is slow, stuck or less than it was, and not why.
bool names_no_cause(const Finding& finding);

}  // namespace gpuvet::verdict
