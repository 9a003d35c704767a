// `gpuvet expect`: writes an order from the report of a known-good machine.
#pragma once

#include "model/report.hpp"

namespace gpuvet::verdict {

/// An order that the machine of this judged report, and others like it, would meet.
Order propose_order(const Report& report);

}  // namespace gpuvet::verdict
