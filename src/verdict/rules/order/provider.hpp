// Advice for someone who rents a machine. From inside a container or a virtual machine nobody can reseat a card or
// raise a power limit, so such findings say what the fault costs, and that the provider must fix it.
#pragma once

#include "model/report.hpp"

namespace gpuvet::verdict {

/// Rewrites the actions of a judged report, and sets its `provider_message`. On bare metal it changes nothing.
void advise_renter(Report& report);

}  // namespace gpuvet::verdict
