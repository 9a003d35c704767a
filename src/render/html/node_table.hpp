// The record of what was delivered: a row for each node of a comparison.
#pragma once

#include "model/comparison.hpp"
#include "render/html/markup.hpp"

namespace gpuvet::render {

/// Each tile links to its node's row in node_table().
Markup linked_node_grid(const Comparison& comparison);

/// The result, level, date and serial numbers of each node, and what was found on it. The worst come first.
Markup node_table(const Comparison& comparison);

}  // namespace gpuvet::render
