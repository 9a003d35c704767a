#include "formats/job/log_time.hpp"

#include <chrono>
#include <cmath>

#include "base/pattern.hpp"
#include "formats/log_prefix.hpp"

namespace gpuvet::formats {
namespace {

constexpr double seconds_in_a_day = 86400;

double start_of_day(std::chrono::year_month_day date) {
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) * seconds_in_a_day;
}

std::chrono::year_month_day date_of(double time) {
  return std::chrono::sys_days(std::chrono::days(static_cast<int>(std::floor(time / seconds_in_a_day))));
}

}  // namespace

bool may_hold_time(std::string_view line) {
  line = line.substr(0, time_search_bytes);
  for (auto colon = line.find(':'); colon != std::string_view::npos && colon + 5 < line.size();
       colon = line.find(':', colon + 1)) {
    if (line[colon + 3] == ':' && line[colon + 1] >= '0' && line[colon + 1] <= '5') return true;
  }
  return false;
}

std::optional<double> find_log_time(std::string_view line) {
  // "2026-03-21 02:07:08", PyTorch's "E321 02:07:08" and vLLM's "INFO 03-21 02:07:08". A date in a path is no time.
  static const Pattern stamp{R"((?:(?:^|[^\w/=.-]|\d\dm)(?P<year>2\d\d\d)[-/](?P<month>\d\d)[-/](?P<day>\d\d)[ T])"
                             R"(|\b[EWIF](?P<month>\d\d?)(?P<day>\d\d) |[A-Z]{4} (?P<month>\d\d)-(?P<day>\d\d) ))"
                             R"((?P<hour>[0-2]\d):(?P<minute>[0-5]\d):(?P<second>[0-6]\d))"};
  if (!may_hold_time(line)) return std::nullopt;
  const auto match = stamp.search(line.substr(0, time_search_bytes));
  if (!match) return std::nullopt;
  const auto date = std::chrono::year(static_cast<int>(match.integer("year").value_or(placeholder_year))) /
                    static_cast<int>(*match.integer("month")) / static_cast<int>(*match.integer("day"));
  if (!date.ok()) return std::nullopt;
  const auto seconds = *match.integer("hour") * 3600 + *match.integer("minute") * 60 + *match.integer("second");
  return start_of_day(date) + static_cast<double>(seconds);
}

bool has_year(double time) { return date_of(time).year() > std::chrono::year(placeholder_year); }

double with_year(double time, double reference) {
  if (has_year(time)) return time;
  const auto date = date_of(time);
  const double time_of_day = time - start_of_day(date);
  std::optional<double> closest;
  for (const int offset : {0, -1, 1}) {
    const auto year = date_of(reference).year() + std::chrono::years(offset);
    const double candidate = start_of_day(year / date.month() / date.day()) + time_of_day;
    if (!closest || std::abs(candidate - reference) < std::abs(*closest - reference)) closest = candidate;
  }
  return *closest;
}

}  // namespace gpuvet::formats
