// The times in a job's log. They are taken as printed, with no time zone. PyTorch and vLLM print no year: such a time
// is put in the year 2000, until a time with a year shows where it belongs.
#pragma once

#include <optional>
#include <string_view>

namespace gpuvet::formats {

/// Times are looked for in this many bytes at the start of a line.
constexpr std::size_t time_search_bytes = 160;

/// A quick test for "HH:MM:SS", which is cheap enough for every line of a log.
bool may_hold_time(std::string_view line);

/// The first time near the start of the line, in seconds since 1970.
std::optional<double> find_log_time(std::string_view line);

bool has_year(double time);

/// Moves a time that has no year into the year that brings it closest to `reference`.
double with_year(double time, double reference);

}  // namespace gpuvet::formats
