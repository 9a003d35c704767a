// The hosts that must have a report: a file of names, or a host list as Slurm writes it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuvet::formats {

constexpr std::size_t max_roster_bytes = 16U << 20U, max_roster_hosts = 1'000'000;

/// Each line has a host name or a host list, such as "gpu[00-31,40],login1". Blank lines and comments are skipped.
/// Throws InputError.
std::vector<std::string> parse_roster(std::string_view text);

}  // namespace gpuvet::formats
