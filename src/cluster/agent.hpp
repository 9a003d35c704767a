// What every rank does: the first of each host vets it, and then each runs collectives on its own GPU as it is told.
#pragma once

#include "cluster/mesh.hpp"
#include "run/runner.hpp"

namespace gpuvet::cluster {

/// Returns when rank 0 says so, or the job is ending. `vet_node` returns a judged report, and `report_json`
/// gives that report when rank 0 asks for it.
void serve_rank(Mesh& mesh, const run::RunOptions& options, const std::function<Report()>& vet_node,
                const std::function<std::string()>& report_json);

/// The ranks on one host, in order.
std::vector<int> ranks_on(const std::vector<std::string>& hosts, const std::string& host);

}  // namespace gpuvet::cluster
