// Rows of text, for any format to draw.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gpuvet {

struct TableCell {
  TableCell(std::string shown = "", std::optional<double> exact = {}) : text(std::move(shown)), number(exact) {}
  std::string text;
  /// What CSV gives in place of the text, and what is charted and sorted.
  std::optional<double> number;
};

struct Table {
  std::string title;
  std::vector<std::string> headings;
  std::vector<std::vector<TableCell>> rows;
  /// The first columns say what a row is about.
  std::size_t key_columns = 1;
};

}  // namespace gpuvet
