#include "formats/evidence/line_prefix.hpp"

#include <algorithm>

#include "base/pattern.hpp"
#include "base/text.hpp"

namespace gpuvet::formats {
namespace {

bool is_digit_byte(char byte) { return byte >= '0' && byte <= '9'; }
bool is_word_byte(char byte) {
  return is_digit_byte(byte) || (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
         static_cast<unsigned char>(byte) >= 0x80;
}

/// Takes the next word, or the next character of any other kind. Spaces before it are skipped.
std::string_view take_token(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  const auto word_size = static_cast<std::size_t>(std::ranges::find_if_not(text, is_word_byte) - text.begin());
  const auto token = text.substr(0, std::max<std::size_t>(word_size, 1));
  text.remove_prefix(token.size());
  return token;
}

bool tokens_are_alike(std::string_view one, std::string_view other, bool words_may_differ) {
  if (one == other) return true;
  if (other.empty()) return false;
  // grep puts a colon after the number of a line that matches, and a dash after that of a line of context.
  if (!is_word_byte(one[0]) || !is_word_byte(other[0]))
    return (one == ":" && other == "-") || (one == "-" && other == ":");
  return words_may_differ || (std::ranges::any_of(one, is_digit_byte) && std::ranges::any_of(other, is_digit_byte));
}

}  // namespace

std::string_view without_terminal_codes(std::string_view line, std::string& buffer) {
  constexpr auto none = std::string_view::npos;
  if (line.find('\x1b') == none && line.find('\xc2') == none && line.find('\xef') == none) return line;
  // Colours, titles, the byte-order mark and the space that does not break.
  static const Pattern code{R"(\x1b\[[0-9;?]*.?|\x1b\][^\x07]*\x07?|\xef\xbb\xbf|(?P<space>\xc2\xa0))"};
  buffer.clear();
  while (const auto match = code.search(line)) {
    buffer.append(match.before()).append(match.has("space") ? " " : "");
    line = match.after();
  }
  return buffer.append(line);
}

std::string_view label_of(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
  const auto is_of_a_name = [](char byte) { return is_word_byte(byte) || byte == '.' || byte == '_' || byte == '-'; };
  const auto size = static_cast<std::size_t>(std::ranges::find_if_not(line, is_of_a_name) - line.begin());
  const auto after = line.substr(size, 2);
  if (after != ":" && after != ": " && after != ":\t") return {};
  return line.substr(0, size);
}

std::string_view without_prefix_like(std::string_view example, std::string_view line) {
  if (example.empty()) return line;
  // The names of days, months and log levels change from line to line.
  const bool has_time = std::ranges::count(example, ':') >= 2 && std::ranges::count_if(example, is_digit_byte) >= 6;
  auto rest = line;
  for (auto token = take_token(example); !token.empty(); token = take_token(example)) {
    if (!tokens_are_alike(token, take_token(rest), has_time)) return line;
  }
  return rest;
}

}  // namespace gpuvet::formats
