#include "os/mount_table.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>

namespace gpuvet::os {
namespace {

std::vector<std::string> pieces_of(const std::string& text, char separator) {
  std::vector<std::string> pieces;
  std::istringstream stream(text);
  for (std::string piece; std::getline(stream, piece, separator);) pieces.push_back(piece);
  return pieces;
}

/// White space and backslashes in a path are written in octal, as \040.
std::string unescaped(std::string path) {
  for (std::size_t at = 0; (at = path.find('\\', at)) != std::string::npos; ++at)
    path.replace(at, 4, 1, static_cast<char>(std::strtol(path.substr(at + 1, 3).c_str(), nullptr, 8)));
  return path;
}

}  // namespace

std::vector<Mount> parse_mount_table(const std::string& text) {
  std::vector<Mount> mounts;
  for (const auto& line : pieces_of(text, '\n')) {
    const auto words = pieces_of(line, ' ');
    const auto dash = std::ranges::find(words, "-");
    if (dash - words.begin() < 6 || words.end() - dash < 4) continue;
    mounts.push_back({words[2], unescaped(words[3]), unescaped(words[4]), dash[1], dash[2], pieces_of(words[5], ','),
                      pieces_of(dash[3], ',')});
  }
  return mounts;
}

}  // namespace gpuvet::os
