// Brings what an earlier release stored up to date, after it has been decoded. Every such step is in this one place.
//
// | Written by | What differs |
// |---|---|
// | 0.1.0 | Findings have no evidence, and a baseline has its own layout. |
// | 0.1.0, first release | Also: findings have no title or remedy, GPUs no PCI id, and there is no check `network`. |
//
// The two releases of 0.1.0 can be told apart only by their fields. tests/released has files of both.
#pragma once

#include "base/decode.hpp"
#include "model/cluster.hpp"

namespace gpuvet {

/// `json` is the document that the report was decoded from.
void migrate(Report& report, const JsonValue& json);
void migrate(ClusterReport& report);
/// For the findings in a history, which does not say which release wrote them.
void migrate(std::vector<Finding>& findings);

}  // namespace gpuvet
