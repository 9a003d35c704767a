#include <gtest/gtest.h>

#include <sstream>

#include "fitting.hpp"
#include "shapes.hpp"

namespace axisflip::fit {
namespace {

using namespace detail;

/// What a GPU would measure if the model with these weights were the truth.
Measurements measured_by(const Weights& weights) {
  Measurements measurements;
  std::mt19937 random(1);
  for (int number = 0; number < 24; ++number) {
    auto& series = measurements.series.emplace_back(draw_shape(number, 2e8, random));
    series.layout.element_bytes = 1;
    const auto spaces = spaces_of(series.layout);
    for_each_candidate(spaces[0], largest_tile_bytes(1), Effort::usual, [&](const Candidate& candidate) {
      auto shape = shape_tile(candidate.space, candidate.input, candidate.output, candidate.store);
      if (!shape) return;
      shape->threads = thread_choices[series.samples.size() % thread_choices.size()];
      series.samples.push_back({false, candidate.store == TileStore::patches, candidate.input, candidate.output,
                                shape->threads, tile_cost(spaces[0], *shape, {}, weights)});
    });
  }
  return measurements;
}

TEST(Refit, FindsTheFastestTilesOfAnotherGpuFromItsFile) {
  Weights start{};
  start.fill(0.01);
  start[weight::base] = 1;
  start[weight::short_input] = 1;
  auto other = start;
  other[weight::tile_size] = 0.3;
  other[weight::short_output] = 0.5;
  std::stringstream file;
  write(file, measured_by(other));
  write(file, measured_by(other));
  const auto measurements = read(file);
  ASSERT_EQ(measurements.series.size(), 2 * measured_by(other).series.size());
  const auto before = score(measurements, {start, start}, 1);
  const auto after = score(measurements, fit_model(measurements, {start, start}), 1);
  EXPECT_LT(before.chosen, 0.98 * before.fastest);
  EXPECT_GT(after.chosen, 0.998 * after.fastest);
}

TEST(Refit, RefusesWhatIsNoFileOfTimes) {
  for (const char* text : {"", "hello", "99999999999", "1 132 2048 1 1 1 1 4 2 10", "0 hello"}) {
    std::istringstream file(text);
    EXPECT_THROW(read(file), std::runtime_error) << text;
  }
}

}  // namespace
}  // namespace axisflip::fit
