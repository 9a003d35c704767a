// What reports of `gpuvet cluster` add to a comparison of the nodes' own reports.
#pragma once

#include "compare/machine.hpp"
#include "model/cluster.hpp"

namespace gpuvet::compare {

struct NetworkEvidence {
  std::vector<NetworkResult> results;
  /// Every node that a cluster report lists.
  std::vector<std::string> hosts;
  /// About the network as a whole, or about hosts that have no report.
  std::vector<Finding> other_findings;
};

/// Gives each machine the findings of the network that blame it. A report is left out if later ones cover all its
/// nodes.
NetworkEvidence add_network_findings(std::vector<ClusterReport> clusters, std::vector<Machine>& machines);

}  // namespace gpuvet::compare
