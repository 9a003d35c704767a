#include "render/layout.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/text.hpp"

namespace gpuvet::render {
namespace {

/// Counts UTF-8 characters.
std::size_t columns_of(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0U) != 0x80; }));
}

bool is_plain_number(const std::string& text) {
  char* end = nullptr;
  static_cast<void>(std::strtod(text.c_str(), &end));
  return *end == '\0' && text.find_first_not_of("0123456789+-.e") == std::string::npos;
}

}  // namespace

std::string printable(std::string_view text) {
  const bool ascii = std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
  std::string safe;
  for (const unsigned char byte : ascii ? std::string(text) : valid_utf8(text)) {
    // XML forbids U+FFFE and U+FFFF.
    if (byte >= 0xbe && safe.ends_with("\xef\xbf")) {
      safe += '\xbd';
      continue;
    }
    // U+0080 to U+009F are control characters too.
    const bool c1 = byte >= 0x80 && byte < 0xa0 && safe.ends_with('\xc2');
    if (c1) safe.pop_back();
    safe += c1 || byte < 0x20 || byte == 0x7f ? '?' : static_cast<char>(byte);
  }
  return safe;
}

std::string paint(std::string_view text, Tone tone, bool colour) {
  constexpr std::array codes{"", "2", "1", "32", "1;33", "1;31"};
  if (!colour || tone == Tone::plain || text.empty()) return printable(text);
  return std::string("\x1b[") + codes.at(static_cast<std::size_t>(tone)) + "m" + printable(text) + "\x1b[0m";
}

std::string wrap(std::string_view lead, std::string_view text) {
  std::string lines = printable(lead);
  const auto indent = columns_of(lines);
  auto column = indent;
  for (const auto& word : split(printable(text), ' ')) {
    if (column > indent) {
      const bool fits = column + 1 + columns_of(word) <= screen_columns;
      lines += fits ? " " : "\n" + std::string(indent, ' ');
      column = fits ? column + 1 : indent;
    }
    lines += word;
    column += columns_of(word);
  }
  return lines + "\n";
}

std::string table(const std::vector<Row>& rows, std::size_t left_columns, bool colour, std::size_t gap) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t at = 0; at < row.size(); ++at)
      widths[at] = std::max(widths[at], columns_of(printable(row[at].text)));
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      const auto padding = widths[at] - columns_of(printable(row[at].text));
      text.append((at > 0 ? gap : 0) + (at < left_columns ? 0 : padding), ' ');
      text += paint(row[at].text, row[at].tone, colour);
      text.append(at < left_columns ? padding : 0, ' ');
    }
    while (text.ends_with(' ')) text.pop_back();
    text += '\n';
  }
  return text;
}

std::string csv_line(const std::vector<std::string>& cells) {
  std::string line;
  for (const auto& raw : cells) {
    if (&raw != cells.data()) line += ',';
    auto cell = printable(raw);
    if (trim(cell).find_first_of("=+-@") == 0 && !is_plain_number(cell)) cell.insert(0, "'");
    if (cell.find_first_of(",\";") == std::string::npos) {
      line += cell;
      continue;
    }
    line += '"';
    for (const char letter : cell) line.append(letter == '"' ? 2 : 1, letter);
    line += '"';
  }
  return line + "\n";
}

}  // namespace gpuvet::render
