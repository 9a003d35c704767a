// How the threads of a gather or of patches are spread over a problem. direct_tuning.hpp has the thresholds.
#pragma once

#include "traits.hpp"

namespace axisflip::detail {

/// Whether a problem has a launch of its own, or shares one of the batch kernel, whose blocks have a fixed size.
/// `gathered` is a launch of its own for an operation that has no kernel but the gather.
enum class Launch { alone, batched, gathered };
constexpr uint32_t batch_thread_bits = 7;

void plan_patches(const Problem& problem, const Setting& setting, Launch launch, DirectKernel& kernel);

/// `vectors` is as in Spread.
void plan_gather(const Problem& problem, const Setting& setting, const Reading& reading, Launch launch, bool vectors,
                 DirectKernel& kernel);

}  // namespace axisflip::detail
