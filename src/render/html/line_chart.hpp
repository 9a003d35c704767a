// Draws a line chart as inline SVG.
#pragma once

#include <map>
#include <vector>

#include "render/html/markup.hpp"

namespace gpuvet::render {

struct Curve {
  std::string name;
  std::vector<std::pair<double, double>> points;
};

struct LineChart {
  std::string title, x_name;
  std::vector<Curve> curves;
  /// Words for places on the x axis, where its numbers would not do.
  std::map<double, std::string> x_labels;
  /// If it is above 0, the x axis is the time from 0 to this many seconds, and a curve is broken where it has no
  /// samples.
  double seconds = 0;
};

/// Inline SVG. An axis whose values span more than a hundredfold is logarithmic. Curves differ in their dashes too.
Markup line_chart(const LineChart& chart);

}  // namespace gpuvet::render
