#include "render/html/line_chart.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/statistics.hpp"
#include "render/html/axis.hpp"

namespace gpuvet::render {
namespace {

constexpr double plot_top = 8, plot_bottom = 150;

using ChartPoints = std::vector<std::pair<double, double>>;

bool spans_a_hundredfold(double low, double high) { return low > 0 && high >= 100 * low; }

/// For places that have words: those nearest to the start, the middle and the end get a tick.
Axis labelled_axis(const LineChart& chart, double low, double high) {
  Axis axis{low, high > low ? high : low + 1, spans_a_hundredfold(low, high)};
  for (const double share : {0.0, 0.5, 1.0}) {
    const auto distance = [&](const auto& label) { return std::abs(axis.share(label.first) - share); };
    const auto nearest = *std::ranges::min_element(chart.x_labels, {}, distance);
    if (distance(nearest) <= 0.2) axis.ticks.push_back({nearest.first, nearest.second});
  }
  return axis;
}

Axis horizontal_axis(const LineChart& chart, const std::vector<double>& values) {
  const auto [low, high] = std::ranges::minmax(values);
  if (chart.seconds > 0) return Axis::time(chart.seconds);
  return chart.x_labels.empty() ? Axis::linear(low, high) : labelled_axis(chart, low, high);
}

Axis vertical_axis(const LineChart& chart, const std::vector<double>& values) {
  const auto [low, high] = std::ranges::minmax(values);
  if (!chart.x_labels.empty() && spans_a_hundredfold(low, high)) return Axis::powers_of_ten(low, high);
  return Axis::linear(std::min(0.0, low), high);
}

/// A burn takes turns at several loads, so each rate has pauses. A line across one would show a rate that nobody
/// measured.
std::vector<ChartPoints> unbroken_stretches(const ChartPoints& points) {
  constexpr double pause_in_usual_steps = 2.5;
  std::vector<double> steps;
  for (std::size_t at = 1; at < points.size(); ++at) steps.push_back(points[at].first - points[at - 1].first);
  const double longest_step = steps.empty() ? 0 : pause_in_usual_steps * median(steps);
  std::vector<ChartPoints> stretches;
  for (const auto& point : points) {
    if (stretches.empty() || point.first - stretches.back().back().first > longest_step) stretches.emplace_back();
    stretches.back().push_back(point);
  }
  return stretches;
}

double height_on(const Axis& axis, double value) { return plot_bottom - axis.share(value) * (plot_bottom - plot_top); }

}  // namespace

Markup line_chart(const LineChart& chart) {
  constexpr std::size_t most_marked_points = 15;
  std::vector<double> xs;
  std::vector<double> ys;
  for (const auto& curve : chart.curves) {
    for (const auto& [x, y] : curve.points) {
      xs.push_back(x);
      ys.push_back(y);
    }
  }
  if (xs.empty()) return {};
  const auto across = horizontal_axis(chart, xs);
  const auto up = vertical_axis(chart, ys);

  auto plot = across.draw_below(plot_bottom);
  for (const auto& tick : up.ticks) {
    plot +=
        html(R"(<path class="axis" d="M{0} {1:.1f}H{2}"/><text x="44" y="{1:.1f}" dy="4" text-anchor="end">{3}</text>)",
             plot_left, height_on(up, tick.value), plot_right, tick.label);
  }
  Markup legend;
  for (std::size_t index = 0; const auto& curve : chart.curves) {
    constexpr std::array dashes{"none", "7 3", "2 2", "9 2 2 2", "4 5"};
    const auto look = html(R"x(class="curve" style="color: var(--c{})" stroke-dasharray="{}")x", index % 6,
                           dashes.at(index % dashes.size()));
    for (const auto& stretch :
         chart.seconds > 0 ? unbroken_stretches(curve.points) : std::vector<ChartPoints>{curve.points}) {
      Markup path;
      for (const auto& [x, y] : stretch) {
        path += html("{:.1f},{:.1f} ", across.x(x), height_on(up, y));
        if (curve.points.size() <= most_marked_points || stretch.size() == 1)
          plot += html(R"x(<circle cx="{:.1f}" cy="{:.1f}" r="2" style="color: var(--c{})"/>)x", across.x(x),
                       height_on(up, y), index % 6);
      }
      plot += html(R"(<polyline {} points="{}"/>)", look, path);
    }
    if (chart.curves.size() > 1)
      legend += html(R"(<span><svg width="26" height="8"><path {} d="M0 4H24"/></svg>{}</span> )", look, curve.name);
    ++index;
  }
  return html(
      R"(<figure><figcaption>{0}{1}</figcaption><svg viewBox="0 0 356 182" role="img" aria-label="{0}">{2}<text x="196" y="179" text-anchor="middle">{3}</text></svg><div class="legend">{4}</div></figure>)",
      chart.title, up.logarithmic ? " (log scale)" : "", plot, chart.x_name, legend);
}

}  // namespace gpuvet::render
