// The NVMe drives of a machine, against an order.
#pragma once

#include "verdict/rules/order/lines.hpp"

namespace gpuvet::verdict {

void hold_drives_to_order(const Report& report, OrderLines& lines);

}  // namespace gpuvet::verdict
