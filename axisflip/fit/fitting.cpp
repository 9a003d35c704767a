#include "fitting.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace axisflip::fit {
namespace {

using namespace detail;
using Numbers = std::vector<double>;

/// A series, ready for the model.
class Shapes {
 public:
  explicit Shapes(const Series& series) : device_(series.device), spaces_(spaces_of(series.layout)) {
    for (const auto& sample : series.samples) {
      auto shape = shape_tile(spaces_.at(sample.merged ? 1 : 0), sample.input, sample.output, sample.store());
      if (!shape) throw std::runtime_error("the file's tiles are not those of this version");
      shape->threads = sample.threads;
      tiles_.emplace_back(sample.merged, *shape);
      measured.push_back(std::log(sample.cost));
    }
  }

  int64_t unit_bytes() const { return spaces_[0].problem.element_bytes; }

  /// Logarithms of costs, as `measured` is.
  Numbers modelled(const Weights& weights) const {
    Numbers costs;
    costs.reserve(tiles_.size());
    for (const auto& [merged, shape] : tiles_)
      costs.push_back(std::log(tile_cost(spaces_[merged ? 1 : 0], shape, device_, weights)));
    return costs;
  }

  void choose_emphasis(const Weights& weights) {
    constexpr double steepness = 15;
    const auto costs = modelled(weights);
    const double least = std::ranges::min(costs);
    const double fastest = std::ranges::min(measured);
    emphasis_.clear();
    for (size_t tile = 0; tile < costs.size(); ++tile)
      emphasis_.push_back(std::exp(-steepness * std::min(costs[tile] - least, measured[tile] - fastest)));
    const double sum = std::reduce(emphasis_.begin(), emphasis_.end());
    for (double& one : emphasis_) one /= sum;
  }

  /// An error that all of a shape's tiles share does not change the choice among them, and so counts less.
  void add_residuals(const Weights& weights, Numbers& residuals) const {
    constexpr double forgiven = 0.8;
    auto errors = modelled(weights);
    std::ranges::transform(errors, measured, errors.begin(), std::minus());
    const double shared = std::transform_reduce(errors.begin(), errors.end(), emphasis_.begin(), 0.0);
    for (size_t tile = 0; tile < errors.size(); ++tile)
      residuals.push_back((errors[tile] - forgiven * shared) * std::sqrt(emphasis_[tile]));
  }

  Numbers measured;

 private:
  Device device_;
  std::vector<TileSpace> spaces_;
  std::vector<std::pair<bool, TileShape>> tiles_;
  Numbers emphasis_;
};

double dot(const Numbers& one, const Numbers& other) {
  return std::transform_reduce(one.begin(), one.end(), other.begin(), 0.0);
}

Numbers residuals_of(const std::vector<Shapes>& all, const Weights& weights) {
  Numbers residuals;
  for (const auto& shapes : all) shapes.add_residuals(weights, residuals);
  return residuals;
}

/// One step of Levenberg and Marquardt. Coordinate descent solves its linear problem, and keeps each weight from going
/// negative.
Weights improved(const std::vector<Shapes>& all, const Weights& weights) {
  constexpr double nudge = 1e-6;
  const auto residuals = residuals_of(all, weights);
  std::array<Numbers, weight::count> slopes;
  for (size_t one = 0; one < weight::count; ++one) {
    auto nudged = weights;
    nudged[one] += nudge;
    slopes[one] = residuals_of(all, nudged);
    std::ranges::transform(slopes[one], residuals, slopes[one].begin(),
                           [](double to, double from) { return (to - from) / nudge; });
  }
  std::array<Weights, weight::count> products{};
  Weights gradient{};
  for (size_t one = 0; one < weight::count; ++one) {
    gradient[one] = dot(slopes[one], residuals);
    for (size_t other = 0; other < weight::count; ++other) products[one][other] = dot(slopes[one], slopes[other]);
  }
  for (const double damping : {1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0, 10.0}) {
    Weights step{};
    for (size_t turn = 0; turn < 5000 * weight::count; ++turn) {
      const size_t one = turn % weight::count;
      const double restraint = damping / std::pow(weights[one] + 0.1, 2);
      const double slope =
          std::transform_reduce(step.begin(), step.end(), products[one].begin(), gradient[one] + restraint * step[one]);
      step[one] = std::max(-weights[one], step[one] - slope / (products[one][one] + restraint));
    }
    Weights tried{};
    std::ranges::transform(weights, step, tried.begin(), std::plus());
    if (const auto left = residuals_of(all, tried); dot(left, left) < dot(residuals, residuals)) return tried;
  }
  return weights;
}

Weights fit_weights(std::vector<Shapes> all, Weights weights) {
  for (int round = 0; round < 12; ++round) {
    for (auto& shapes : all) shapes.choose_emphasis(weights);
    weights = improved(all, weights);
  }
  return weights;
}

}  // namespace

Model fit_model(const Measurements& measurements, const Model& start) {
  std::vector<Shapes> narrow;
  std::vector<Shapes> wide;
  for (const auto& series : measurements.series) {
    Shapes shapes(series);
    (is_narrow(shapes.unit_bytes()) ? narrow : wide).push_back(std::move(shapes));
  }
  return {fit_weights(std::move(narrow), start.narrow), fit_weights(std::move(wide), start.wide)};
}

Score score(const Measurements& measurements, const Model& model, size_t element_bytes) {
  double chosen = 0;
  double worst = 0;
  double fastest = 0;
  double count = 0;
  for (const auto& series : measurements.series) {
    if (series.layout.element_bytes != element_bytes) continue;
    const Shapes shapes(series);
    const auto costs = shapes.modelled(model.for_size(shapes.unit_bytes()));
    const double cost = shapes.measured[std::ranges::min_element(costs) - costs.begin()];
    chosen += cost;
    worst = std::max(worst, cost);
    fastest += std::ranges::min(shapes.measured);
    ++count;
  }
  return {std::exp(-chosen / count), std::exp(-worst), std::exp(-fastest / count)};
}

}  // namespace axisflip::fit
