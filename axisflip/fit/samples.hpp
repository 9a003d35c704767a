// The measurements that the model is fitted to, and their file, which holds numbers parted by white space.
#pragma once

#include <axisflip.hpp>
#include <iosfwd>

#include "tile_search.hpp"

namespace axisflip::fit {

struct Sample {
  bool merged = false, patches = false;
  detail::Reach input, output;
  int threads = 0;
  /// Its time, as a multiple of a plain copy's.
  double cost = 0;

  detail::TileStore store() const { return patches ? detail::TileStore::patches : detail::TileStore::gather; }
};

/// One problem, with the tiles that were timed on it.
struct Series {
  Layout layout;
  detail::Device device;
  std::vector<Sample> samples;
};

struct Measurements {
  std::vector<Series> series;
};

/// The spaces that the planner would cut this layout's tiles from: the box, and the merged one if there is one.
std::vector<detail::TileSpace> spaces_of(const Layout& layout);

void write(std::ostream& out, const Measurements& measurements);
/// Reads what one or more calls of `write` wrote, so that several GPUs can be fitted together.
/// Throws std::runtime_error where `write` did not make the text.
Measurements read(std::istream& in);

}  // namespace axisflip::fit
