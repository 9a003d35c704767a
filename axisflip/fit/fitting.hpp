// Finds the model's weights from timed tiles. It needs no GPU.
#pragma once

#include "cost_model.hpp"
#include "samples.hpp"

namespace axisflip::fit {

/// By least squares from `start`, weighted toward the tiles that are, or look, the fastest of their shape.
detail::Model fit_model(const Measurements& measurements, const detail::Model& start);

/// Shares of a copy's speed, as geometric means over the shapes of one size of element.
struct Score {
  double chosen = 1, worst_chosen = 1, fastest = 1;
};
Score score(const Measurements& measurements, const detail::Model& model, size_t element_bytes);

}  // namespace axisflip::fit
