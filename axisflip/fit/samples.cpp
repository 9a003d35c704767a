#include "samples.hpp"

#include <istream>
#include <ostream>

namespace axisflip::fit {
namespace {

/// Takes `pass` through every number of the file, in order. `count` stands for a list's length.
template <class Data, class Pass, class Count>
void each_number(Data& measurements, Pass pass, Count count) {
  count(measurements.series);
  for (auto& [layout, device, samples] : measurements.series) {
    auto& [multiprocessors, threads, shared_bytes, cache_bytes, cycles, copy] = device;
    pass(multiprocessors, threads, shared_bytes, cache_bytes, cycles, copy);
    pass(layout.element_bytes);
    count(layout.shape);
    for (auto& extent : layout.shape) pass(extent);
    count(layout.axes);
    for (auto& axis : layout.axes) pass(axis);
    count(samples);
    for (auto& one : samples)
      pass(one.merged, one.patches, one.input.whole, one.input.piece, one.output.whole, one.output.piece, one.threads,
           one.cost);
  }
}

}  // namespace

std::vector<detail::TileSpace> spaces_of(const Layout& layout) {
  const auto problem = detail::in_widest_units(detail::make_problem(layout.problem()), detail::widest_alignment);
  std::vector spaces{detail::box_space(problem, {})};
  if (const auto merged = detail::merged_space(spaces[0])) spaces.push_back(*merged);
  return spaces;
}

void write(std::ostream& out, const Measurements& measurements) {
  const auto pass = [&](const auto&... numbers) { ((out << numbers << ' '), ...) << '\n'; };
  each_number(measurements, pass, [&](const auto& list) { pass(list.size()); });
}

Measurements read(std::istream& in) {
  constexpr size_t most_entries = 100'000;
  const auto require = [](bool holds) {
    if (!holds) throw std::runtime_error("this is no file of tile times");
  };
  const auto pass = [&](auto&... numbers) { require(static_cast<bool>((in >> ... >> numbers))); };
  const auto count = [&](auto& list) {
    size_t size = 0;
    pass(size);
    require(size <= most_entries);
    list.resize(size);
  };
  Measurements all;
  do {
    Measurements part;
    each_number(part, pass, count);
    all.series.insert(all.series.end(), part.series.begin(), part.series.end());
  } while (!(in >> std::ws).eof());
  return all;
}

}  // namespace axisflip::fit
