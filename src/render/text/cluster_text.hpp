#pragma once

#include "base/table.hpp"
#include "model/cluster.hpp"

namespace gpuvet::render {

/// One screen of a judged cluster: its nodes in sum, the pairs' range, the collective, the findings and the verdict.
std::string cluster_text(const ClusterReport& report, bool colour);

/// What the other formats share with a node's report.
Report as_report(const ClusterReport& report);
std::string cluster_html(const ClusterReport& report);
Table node_table(const ClusterReport& report);

}  // namespace gpuvet::render
