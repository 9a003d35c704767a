#include "formats/roster.hpp"
#include <fmt/format.h>
#include <algorithm>
#include "base/text.hpp"

namespace gpuvet::formats {

std::vector<std::string> parse_roster(std::string_view text) {
  std::vector<std::string> hosts;
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_';
  };
  for (const auto& line : split(text, '\n')) {
    const auto name = trim(std::string_view(line).substr(0, line.find('#')));
    if (!std::ranges::all_of(name, is_plain))
      throw InputError(fmt::format("\"{}\" is no host name; a roster has one a line", name.substr(0, 60)));
    if (!name.empty()) hosts.emplace_back(name);
  }
  if (hosts.empty()) throw InputError("it names no host");
  return hosts;
}

}  // namespace gpuvet::formats
