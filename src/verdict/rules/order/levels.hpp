// How deeply a machine was really tested, and whether that meets its order.
#pragma once

#include "verdict/rules/order/lines.hpp"

namespace gpuvet::verdict {

/// The deepest level, up to the one that was asked for, whose main checks ran on every GPU. So --only, --skip, --gpus,
/// a GPU that was in use and an interruption can all lower it.
Level completed_level(const Report& report);

/// The length of the burn of a run that completed the burn level.
std::optional<double> completed_burn_seconds(const Report& report);

void hold_level_to_order(const Report& report, OrderLines& lines, Findings& findings);

}  // namespace gpuvet::verdict
