// Times candidate tiles on the current GPU, each launch by itself.
#pragma once

#include "samples.hpp"

namespace axisflip::fit {

constexpr std::array<size_t, 4> element_sizes{1, 2, 4, 8};

/// On `count` shapes for each size of element, drawn from `seed`. Throws where CUDA fails.
Measurements time_tiles(unsigned seed, int count);

}  // namespace axisflip::fit
