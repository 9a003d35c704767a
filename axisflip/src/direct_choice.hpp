// When a direct kernel beats the tile kernel, which one, and how its threads are spread. direct_tuning.hpp has the
// thresholds.
#pragma once

#include <optional>

#include "direct_layout.hpp"

namespace axisflip::detail {

/// For the loads of any kernel, given the mean of the bytes that it reads and writes.
CacheHint cache_hint_for(int64_t tensor_bytes, const Device& device);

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

/// Whether a problem has a launch of its own, or shares one of the batch kernel, whose blocks have a fixed size.
/// `gathered` is a launch of its own for an operation that has no kernel but the gather.
enum class Launch { alone, batched, gathered };
constexpr uint32_t batch_thread_bits = 7;

/// For a problem that fits a walk.
void plan_direct(const Problem& problem, const Setting& setting, DirectKernel& kernel, Launch launch = Launch::alone);

/// A direct kernel's time, as a multiple of a plain copy's.
double direct_cost(const Problem& problem, Direct kind);

}  // namespace axisflip::detail
