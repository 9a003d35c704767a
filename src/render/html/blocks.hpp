// Small blocks that several pages are built from.
#pragma once

#include "base/table.hpp"
#include "render/html/markup.hpp"
#include "render/summary.hpp"

namespace gpuvet::render {

/// The content of a <dl>.
Markup lines_html(const std::vector<Line>& lines);

/// Content that the reader opens by its summary.
Markup fold(const Markup& summary, const Markup& content, bool is_open, const char* style = "");

/// A table whose rows become cards on a narrow screen. Empty columns are left out.
Markup card_table(const Table& table);

}  // namespace gpuvet::render
