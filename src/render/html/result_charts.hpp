// Charts that follow from the shape of a check's data, so that a new check needs no drawing code.
#pragma once

#include "model/report.hpp"
#include "render/html/markup.hpp"

namespace gpuvet::render {

/// Of all results of one check. Parameters `from` and `to` give a heat map, a swept number gives curves, and any other
/// metric a bar. A series over seconds is a timeline, and any other series a map of cells.
Markup result_charts(const Node& node, const std::vector<const Result*>& results);

/// A sign to stand beside a status's colour; none for a pass.
std::string status_sign(Status status);

}  // namespace gpuvet::render
