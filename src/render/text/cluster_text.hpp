// The text and the page of a cluster.
#pragma once

#include "base/table.hpp"
#include "model/cluster.hpp"

namespace gpuvet::render {

/// One screen of a judged cluster: its nodes in sum, the pairs' range, the collective, the findings and the verdict.
std::string cluster_text(const ClusterReport& report, bool colour);

/// The collective on all ranks, as one run with the cluster's judgement, for the formats that list results.
Report collective_run(const ClusterReport& report);
std::string cluster_html(const ClusterReport& report);
std::string cluster_markdown(const ClusterReport& report);

}  // namespace gpuvet::render
