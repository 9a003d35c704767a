// When a direct kernel beats the tile kernel, and which one. direct_tuning.hpp has the thresholds.
#pragma once

#include <optional>

#include "direct_spread.hpp"

namespace axisflip::detail {

/// Whether the tile kernel should have the problem, if it can take it.
bool wants_tiles(const Problem& problem, const Setting& setting);

/// Whether a launch of its own has a better kernel for the problem than a batch has.
bool is_faster_alone(const Problem& problem, const Setting& setting);

/// A conversion seen as a move of whole vectors.
struct Vectors {
  Problem problem;
  Setting setting;
};
/// Empty unless the work converts, and its fastest axis is contiguous and aligned on both sides.
std::optional<Vectors> in_vectors(const Problem& problem, const Setting& setting);

/// For a problem that fits a walk.
void plan_direct(const Problem& problem, const Setting& setting, DirectKernel& kernel, Launch launch = Launch::alone);

/// A direct kernel's time, as a multiple of a plain copy's.
double direct_cost(const Problem& problem, Direct kind);

}  // namespace axisflip::detail
