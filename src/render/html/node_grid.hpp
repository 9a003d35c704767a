// Draws a tile for each node of a cluster or a fleet.
#pragma once

#include "model/finding.hpp"
#include "render/html/markup.hpp"

namespace gpuvet::render {

struct GridNode {
  std::string host;
  Verdict verdict = Verdict::pass;
  std::string cause;
  /// The id of the element that the tile links to, if there is one.
  std::string anchor;
};

/// A tile for each, in the order of their names, so that a bad rack shows as one.
Markup node_grid(std::vector<GridNode> nodes);

const char* verdict_sign(Verdict verdict);

}  // namespace gpuvet::render
