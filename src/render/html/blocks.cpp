#include "render/html/blocks.hpp"
#include <algorithm>

namespace gpuvet::render {

Markup lines_html(const std::vector<Line>& lines) {
  Markup rows;
  for (const auto& line : lines) rows += html("<dt>{}</dt><dd>{}</dd>", line.lead, line.text);
  return rows;
}

Markup fold(const Markup& summary, const Markup& content, bool is_open, const char* style) {
  return html("<details class=\"{}\"{}><summary>{}</summary>{}</details>\n", style, is_open ? " open" : "", summary,
              content);
}

Markup card_table(const Table& table) {
  std::vector<std::size_t> columns;
  Markup headings;
  for (std::size_t column = 0; column < table.headings.size(); ++column) {
    if (std::ranges::all_of(table.rows, [&](const auto& row) { return row[column].text.empty(); })) continue;
    columns.push_back(column);
    headings += html("<th>{}</th>", table.headings[column]);
  }
  Markup rows;
  for (const auto& row : table.rows) {
    Markup cells;
    for (const auto column : columns)
      cells += html(R"(<td data-label="{}">{}</td>)", table.headings[column], row[column].text);
    rows += html("<tr>{}</tr>\n", cells);
  }
  return html(R"(<table class="cards"><thead><tr>{}</tr></thead><tbody>{}</tbody></table>)", headings, rows);
}

}  // namespace gpuvet::render
