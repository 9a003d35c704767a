// The scale of one side of a chart, with ticks at round numbers.
#pragma once

#include <string>
#include <vector>
#include "render/html/markup.hpp"

namespace gpuvet::render {

/// All charts are 356 units wide, and plot between these two, so that charts above each other line up.
constexpr double plot_left = 48, plot_right = 344;

struct Tick {
  double value = 0;
  std::string label;
};

struct Axis {
  double least = 0, most = 1;
  bool logarithmic = false;
  std::vector<Tick> ticks;

  /// Its ticks are multiples of 1, 2 or 5, and it is widened to end at two of them.
  static Axis linear(double least, double most);
  /// From 0, with ticks in seconds, minutes or hours.
  static Axis time(double seconds);
  /// Its ticks are powers of ten. `least` must be above 0.
  static Axis powers_of_ten(double least, double most);

  /// From 0 to 1.
  double share(double value) const;
  /// As a horizontal axis.
  double x(double value) const { return plot_left + share(value) * (plot_right - plot_left); }
  /// The marks and labels of a horizontal axis whose line is at this height.
  Markup draw_below(double y) const;
};

}  // namespace gpuvet::render
