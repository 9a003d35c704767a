// What rank 0 does besides its own part: it gathers the nodes' verdicts, leads the search for slow nodes, and then
// runs the collective on all ranks.
#pragma once

#include <functional>

#include "cluster/mesh.hpp"

namespace gpuvet::cluster {

struct ClusterHooks {
  std::function<void(const std::string&)> on_progress;
  /// Gets the unfinished report after each step.
  std::function<void(const ClusterReport&)> on_checkpoint;
  /// Gets the JSON report of each other host. If it is empty, they are not fetched.
  std::function<void(const std::string& host, const std::string& json)> on_node_report;
};

/// A report with a blank entry for each node.
ClusterReport blank_report(const std::vector<std::string>& hosts, const Request& request);

/// The report is not yet judged, and is not `finished` where the job is ending.
ClusterReport coordinate(Mesh& mesh, const Request& request, const ClusterHooks& hooks);

}  // namespace gpuvet::cluster
