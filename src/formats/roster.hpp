#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuvet::formats {

constexpr std::size_t max_roster_bytes = 16U << 20U;

/// One host name a line, less blank lines and comments. Throws InputError.
std::vector<std::string> parse_roster(std::string_view text);

}  // namespace gpuvet::formats
