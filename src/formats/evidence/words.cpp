#include "formats/evidence/words.hpp"
#include <fmt/format.h>
#include <algorithm>
#include <charconv>
#include <cmath>
#include "base/text.hpp"

namespace gpuvet::formats {

std::vector<std::string> words_of(std::string_view line) {
  std::string spaced_out(line);
  std::ranges::replace(spaced_out, '\t', ' ');
  return split(spaced_out, ' ');
}

std::string value_after(std::string_view line, std::string_view mark, std::string_view ends) {
  const auto at = line.find(mark);
  if (at == std::string_view::npos) return "";
  const auto rest = trim(line.substr(at + mark.size()));
  return std::string(trim(rest.substr(0, rest.find_first_of(ends))));
}

std::optional<double> leading_number(std::string_view text) {
  text = trim(text);
  double number = 0;
  const bool read = std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
  return read && std::abs(number) < 1e15 ? std::optional(number) : std::nullopt;
}

int whole_number(std::string_view text, int otherwise) {
  const auto number = leading_number(text);
  return number && std::abs(*number) < 1e9 ? static_cast<int>(*number) : otherwise;
}

std::optional<std::string> pci_address_in(std::string_view text) {
  const auto dot = std::min(text.find('.'), text.size());
  std::vector<unsigned> numbers;
  for (const auto& part : split(text.substr(0, dot), ':')) {
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), numbers.emplace_back(), 16);
    if (error != std::errc() || end != part.data() + part.size()) return std::nullopt;
  }
  const int function = dot == text.size() ? 0 : whole_number(text.substr(dot + 1, 1));
  if (numbers.size() == 2 && dot < text.size()) numbers.insert(numbers.begin(), 0);
  if (numbers.size() != 3 || numbers[1] > 0xff || numbers[2] > 0x1f || function < 0) return std::nullopt;
  return fmt::format("{:04x}:{:02x}:{:02x}.{}", numbers[0], numbers[1], numbers[2], function);
}

bool starts_like(std::string_view text, std::string_view shape) {
  return std::ranges::equal(shape, text.substr(0, shape.size()), [](char wanted, unsigned char letter) {
    if (wanted == '9' || wanted == '_') return std::isdigit(letter) != 0 || (wanted == '_' && letter == ' ');
    return wanted == 'a' ? std::isalpha(letter) != 0 : wanted == static_cast<char>(letter);
  });
}

}  // namespace gpuvet::formats
