// The machine around the GPUs, against an order.
#pragma once

#include "verdict/rules/order/lines.hpp"

namespace gpuvet::verdict {

void hold_machine_to_order(const Report& report, OrderLines& lines);

void propose_machine(const Node& node, Order& order);

}  // namespace gpuvet::verdict
