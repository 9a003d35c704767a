// Draws the history of each part of a machine.
#pragma once

#include "model/past.hpp"
#include "render/html/markup.hpp"

namespace gpuvet::render {

/// A row of days for each part, and its episodes.
Markup timeline_drawing(const std::vector<PartPast>& parts, const std::string& heading = "History");

std::string history_html(const HistoryView& history);

}  // namespace gpuvet::render
