// The rules on a cluster: its nodes, the pairs of nodes, and the collective on all ranks.
#pragma once

#include "model/cluster.hpp"

namespace gpuvet::verdict {

/// A judged node's entry in its cluster's report. `gpus` are those that its ranks will use.
ClusterNode summarise_node(const Report& judged, const std::vector<std::string>& gpus);

/// Gives the findings and the verdict, afresh.
ClusterReport judge(ClusterReport report);

}  // namespace gpuvet::verdict
