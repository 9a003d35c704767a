// Draws how a machine's GPUs, NICs and drives are connected.
#pragma once

#include "model/report.hpp"
#include "render/html/markup.hpp"

namespace gpuvet::render {

/// The PCI tree above each GPU and NIC, and the NVLinks, as inline SVG. What a finding blames is marked.
Markup topology_drawing(const Report& report);

}  // namespace gpuvet::render
