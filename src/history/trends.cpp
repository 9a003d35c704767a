#include "history/trends.hpp"
#include <algorithm>
#include "base/statistics.hpp"

namespace gpuvet::history {

namespace {

/// A reboot or a reload of the driver sets some counts to zero. That is neither growth nor recovery.
double add_growth(const Observed& series, const std::vector<Day>& days, Trend& trend) {
  const auto step = [&](double from, double to, bool restarted) {
    const double rise = series.since_boot && (restarted || to < from) ? to : std::max(0.0, to - from);
    trend.now += rise;
    trend.steps += rise > 0 ? 1 : 0;
  };
  for (std::size_t at = 0; at < days.size(); ++at) {
    if (at > 0) step(days[at - 1].last, days[at].first, days[at].boot != days[at - 1].boot);
    step(days[at].first, days[at].last, false);
  }
  return days.front().first_time;
}

/// Each day counts with its best, so that a run beside other work does no harm.
double add_drift(const std::vector<Day>& days, Trend& trend) {
  // The first third, so that a slow decline does not drag its own yardstick down.
  std::vector<double> early(std::min(days.size(), std::max<std::size_t>(2, days.size() / 3)));
  for (std::size_t at = 0; at < early.size(); ++at) early[at] = days[at].most;
  trend.before = early.size() == 2 ? std::ranges::min(early) : median(early);
  trend.now = std::max(days.back().most, days[days.size() - std::min<std::size_t>(2, days.size())].most);
  trend.steps = static_cast<int>(days.size());
  return days.front().first_time;
}

/// Each day counts with its coolest, as a GPU is still warm after a job. It goes back as far as each month was no
/// warmer than the next.
double add_warming(const std::vector<Day>& days, Trend& trend) {
  constexpr double month_seconds = 30 * day_seconds, noise_c = 1;
  std::map<int, std::vector<double>> months;
  for (const auto& day : days)
    months[static_cast<int>((days.back().last_time - day.last_time) / month_seconds)].push_back(day.least);
  std::vector<double> medians;
  int earliest = 0;
  for (const auto& [months_ago, values] : months) {
    if (!medians.empty() && median(values) > medians.back() + noise_c) break;
    medians.push_back(median(values));
    earliest = months_ago;
  }
  trend.now = medians.front();
  trend.before = medians.back();
  // A rise that lies almost wholly in the last month may be one warm day.
  trend.steps = medians.size() > 1 && 4 * (medians[1] - trend.before) >= trend.now - trend.before
                    ? static_cast<int>(medians.size())
                    : 1;
  return std::max(days.front().first_time, days.back().last_time - (earliest + 1) * month_seconds);
}

}  // namespace

std::optional<Trend> trend_of(const Observed& series, const std::vector<Day>& days, const Viewpoint& view) {
  // Less than this is the noise of a figure, and is not worth a place in a report.
  constexpr double steady_share = 0.97;
  if (days.empty() || days.back().last_time < view.now - trend_days * day_seconds) return std::nullopt;
  Trend trend{.kind = series.kind, .name = series.name, .unit = series.unit, .least_share = series.least_share};

  const bool is_figure = series.kind == TrendKind::figure;
  trend.since = view.date(series.is_count() ? add_growth(series, days, trend)
                          : is_figure       ? add_drift(days, trend)
                                            : add_warming(days, trend));
  return (is_figure ? trend.now < steady_share * trend.before : trend.now > trend.before) ? std::optional(trend)
                                                                                          : std::nullopt;
}

}  // namespace gpuvet::history
