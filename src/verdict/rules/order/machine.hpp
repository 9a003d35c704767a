// The machine around the GPUs, against an order.
#pragma once

#include <set>
#include "verdict/core/findings.hpp"

namespace gpuvet::verdict {

/// `unread` gains what is stated and cannot be seen.
void hold_machine_to_order(const Report& report, Findings& findings, std::set<std::string>& unread);
void propose_machine(const Node& node, Order& order);

}  // namespace gpuvet::verdict
