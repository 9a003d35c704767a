// Deals with environment variables that change what a GPU measures.
#pragma once

#include "model/request.hpp"

namespace gpuvet::run {

/// Clears, for this process and its workers, the variables that would make a healthy GPU look slow or wrong. Those that
/// are a site's limit, or a tool's, stay. The request gets the names of both.
/// It also puts a driver that is only mounted, as on GKE, on the workers' library path.
void settle_variables(Request& request);

}  // namespace gpuvet::run
