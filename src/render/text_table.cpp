// Lays out the tables of render/layout.hpp, and fits them to the terminal's width.
#include <algorithm>
#include <span>
#include "base/text.hpp"
#include "render/layout.hpp"

namespace gpuvet::render {
namespace {

struct TableColumn {
  std::size_t place = 0;
  bool is_text = false;
  /// `narrowest` is the width down to which its text may wrap. A number never wraps.
  std::size_t width = 0, narrowest = 0;
};
using TableColumns = std::vector<TableColumn>;

std::size_t indent_of(const std::string& text) { return std::min(text.find_first_not_of(' '), text.size()); }

TableColumns measure_columns(const std::vector<Row>& rows, std::size_t left_columns) {
  // Wrapping a shorter text would cost more lines than it saves columns.
  constexpr std::size_t never_wrapped = 14;
  TableColumns columns;
  for (const auto& row : rows) {
    for (std::size_t place = 0; place < row.size(); ++place) {
      if (place == columns.size()) columns.push_back({place, place < left_columns});
      auto& column = columns[place];
      const auto text = printable(row[place].text);
      const auto width = columns_of(text);
      column.width = std::max(column.width, width);
      column.narrowest = std::max(column.narrowest, column.is_text ? std::min(width, never_wrapped) : width);
      if (!width_limit() || width <= column.narrowest) continue;
      for (const auto& word : split(text, ' '))
        column.narrowest = std::max(column.narrowest, indent_of(text) + columns_of(word));
    }
  }
  return columns;
}

std::size_t total_width(const TableColumns& columns, std::size_t TableColumn::* width, std::size_t gap) {
  std::size_t total = 0;
  for (const auto& column : columns) total += column.*width + gap;
  return total - std::min(total, gap);
}

/// Narrows the widest text first. Words are broken only when nothing else is left.
void narrow_to(TableColumns& columns, std::size_t limit) {
  for (const bool may_break_words : {false, true}) {
    const auto spare = [&](const TableColumn& column) {
      return column.is_text && column.width > (may_break_words ? 4 : column.narrowest) ? column.width : 0;
    };
    while (total_width(columns, &TableColumn::width, 1) > limit) {
      auto& widest = *std::ranges::max_element(columns, {}, spare);
      if (spare(widest) == 0) break;
      widest.width -=
          std::max<std::size_t>(1, widest.width - std::min(widest.width, std::max(limit, widest.narrowest)));
    }
  }
}

/// Each part repeats the columns that say what a row is about.
std::vector<TableColumns> split_columns(const TableColumns& columns, std::size_t limit) {
  if (total_width(columns, &TableColumn::narrowest, 1) <= limit) return {columns};
  TableColumns keys(columns.begin(), std::ranges::find(columns, false, &TableColumn::is_text));
  const auto leave_room = [&] {
    if (keys.size() == columns.size()) return false;
    const auto widest_other =
        std::ranges::max(std::span(columns).subspan(keys.size()), {}, &TableColumn::narrowest).narrowest;
    return total_width(keys, &TableColumn::narrowest, 1) + 1 + std::max(widest_other, limit / 3) <= limit;
  };
  while (keys.size() > 1 && !leave_room()) keys.pop_back();
  std::vector<TableColumns> parts{keys};
  for (auto column = columns.begin() + std::ssize(keys); column != columns.end(); ++column) {
    const bool fits = total_width(parts.back(), &TableColumn::narrowest, 1) + 1 + column->narrowest <= limit;
    if (!fits && parts.back().size() > keys.size()) parts.push_back(keys);
    parts.back().push_back(*column);
  }
  return parts;
}

std::vector<std::string> cell_lines(const Cell& cell, std::size_t width) {
  const auto text = printable(cell.text);
  if (columns_of(text) <= width) return {text};
  const auto indent = std::min(indent_of(text), width / 2);
  auto lines = break_lines(text, width - indent);
  for (auto& line : lines) line.insert(0, indent, ' ');
  return lines;
}

std::string row_text(const Row& row, const TableColumns& columns, bool colour, std::size_t gap) {
  std::vector<std::vector<std::string>> cells;
  std::size_t height = 1;
  for (const auto& column : columns) {
    cells.push_back(cell_lines(column.place < row.size() ? row[column.place] : Cell(), column.width));
    height = std::max(height, cells.back().size());
  }
  std::string text;
  for (std::size_t line = 0; line < height; ++line) {
    for (std::size_t at = 0; at < columns.size(); ++at) {
      const auto& column = columns[at];
      const auto shown = line < cells[at].size() ? cells[at][line] : "";
      const auto padding = column.width - std::min(column.width, columns_of(shown));
      if (at > 0) text.append(gap, ' ');
      if (!column.is_text) text.append(padding, ' ');
      if (!shown.empty()) text += paint(shown, row[column.place].tone, colour);
      if (column.is_text) text.append(padding, ' ');
    }
    while (text.ends_with(' ')) text.pop_back();
    text += '\n';
  }
  return text;
}

}  // namespace

std::string table(const std::vector<Row>& rows, std::size_t left_columns, bool colour, std::size_t gap) {
  std::vector<TableColumns> parts{measure_columns(rows, left_columns)};
  if (const auto limit = width_limit(); limit && total_width(parts[0], &TableColumn::width, gap) > *limit) {
    gap = 1;
    parts = split_columns(parts[0], *limit);
    for (auto& part : parts) narrow_to(part, *limit);
  }
  std::string text;
  for (const auto& part : parts) {
    if (!text.empty()) text += '\n';
    for (const auto& row : rows) text += row_text(row, part, colour, gap);
  }
  return text;
}

}  // namespace gpuvet::render
