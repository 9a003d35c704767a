#include "render/html/line_chart.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"

namespace gpuvet::render {
namespace {

constexpr double plot_left = 48, plot_right = 350, plot_top = 8, plot_bottom = 150;

struct Axis {
  double least = 0, most = 1;
  bool logarithmic = false;

  static Axis over(const std::vector<double>& values, bool from_zero, bool may_be_logarithmic) {
    const auto [low, high] = std::ranges::minmax(values);
    if (may_be_logarithmic && low > 0 && high >= 100 * low) return {low, high, true};
    const double start = from_zero ? std::min(0.0, low) : low;
    return {start, high > start ? high : start + 1, false};
  }
  /// From 0 to 1.
  double share(double value) const {
    return logarithmic ? std::log(value / least) / std::log(most / least) : (value - least) / (most - least);
  }
  double value(double share) const {
    return logarithmic ? least * std::pow(most / least, share) : least + share * (most - least);
  }
};

Markup x_ticks(const LineChart& chart, const Axis& axis) {
  Markup ticks;
  for (const auto& [share, anchor] : {std::pair{0.0, "start"}, {0.5, "middle"}, {1.0, "end"}}) {
    auto tick = std::pair(share, figure(axis.value(share)));
    if (!chart.x_labels.empty()) {
      const auto nearest = std::ranges::min_element(
          chart.x_labels, {}, [&](const auto& label) { return std::abs(axis.share(label.first) - tick.first); });
      tick = {axis.share(nearest->first), nearest->second};
    }
    if (std::abs(tick.first - share) > 0.2) continue;
    ticks += html(R"(<text x="{:.1f}" y="164" text-anchor="{}">{}</text>)",
                  plot_left + tick.first * (plot_right - plot_left), anchor, tick.second);
  }
  return ticks;
}

}  // namespace

Markup line_chart(const LineChart& chart) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (const auto& curve : chart.curves) {
    for (const auto& [x, y] : curve.points) {
      xs.push_back(x);
      ys.push_back(y);
    }
  }
  if (xs.empty()) return {};
  const auto across = Axis::over(xs, false, !chart.x_labels.empty());
  const auto up = Axis::over(ys, true, !chart.x_labels.empty());
  auto plot = x_ticks(chart, across);
  for (const double share : {0.0, 0.5, 1.0}) {
    plot +=
        html(R"(<path class="axis" d="M{0} {1:.1f}H{2}"/><text x="44" y="{1:.1f}" dy="4" text-anchor="end">{3}</text>)",
             plot_left, plot_bottom - share * (plot_bottom - plot_top), plot_right, figure(up.value(share)));
  }
  Markup legend;
  for (std::size_t index = 0; const auto& curve : chart.curves) {
    constexpr std::array dashes{"none", "7 3", "2 2", "9 2 2 2", "4 5"};
    const auto look = html(R"x(class="curve" style="color: var(--c{})" stroke-dasharray="{}")x", index % 6,
                           dashes.at(index % dashes.size()));
    Markup path;
    for (const auto& [x, y] : curve.points) {
      const double left = plot_left + across.share(x) * (plot_right - plot_left);
      const double top = plot_bottom - up.share(y) * (plot_bottom - plot_top);
      path += html("{:.1f},{:.1f} ", left, top);
      if (curve.points.size() < 16)
        plot += html(R"x(<circle cx="{:.1f}" cy="{:.1f}" r="2" style="color: var(--c{})"/>)x", left, top, index % 6);
    }
    plot += html(R"(<polyline {} points="{}"/>)", look, path);
    if (chart.curves.size() > 1)
      legend += html(R"(<span><svg width="26" height="8"><path {} d="M0 4H24"/></svg>{}</span> )", look, curve.name);
    ++index;
  }
  return html(
      R"(<figure><figcaption>{0}{1}</figcaption><svg viewBox="0 0 356 180" role="img" aria-label="{0}">{2}<text x="199" y="177" text-anchor="middle">{3}</text></svg><div class="legend">{4}</div></figure>)",
      chart.title, up.logarithmic ? " (log scale)" : "", plot, chart.x_name, legend);
}

}  // namespace gpuvet::render
