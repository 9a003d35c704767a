#include "formats/evidence/words.hpp"

#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "model/pci_address.hpp"

namespace gpuvet::formats {

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= line.size(); ++at) {
    if (at < line.size() && line[at] != ' ' && line[at] != '\t') continue;
    if (at > start) words.push_back(line.substr(start, at - start));
    start = at + 1;
  }
  return words;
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

Text address_in(std::string_view text) {
  if (const auto address = PciAddress::parse(text)) return address->text();
  return {};
}

}  // namespace gpuvet::formats
