// Writes a Table as text, CSV, Markdown or HTML.
#pragma once

#include "base/table.hpp"
#include "render/html/markup.hpp"

namespace gpuvet::render {

/// Leaves out blank columns, and breaks a wide table into several that repeat its key columns.
std::string table_text(const Table& table, bool colour);
std::string table_csv(const Table& table);
std::string table_markdown(const Table& table);
Markup table_html(const Table& table);

/// A chart for each column of numbers, with a point for each row.
Markup column_charts(const Table& table);

/// Text that Markdown shows as it is, on one line.
std::string markdown_text(std::string_view text);

}  // namespace gpuvet::render
