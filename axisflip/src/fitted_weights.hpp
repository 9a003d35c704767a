// Written by `make refit`, in the order of cost_model.hpp's names.
#pragma once

#include "cost_model.hpp"

namespace axisflip::detail {

constexpr Weights fitted_weights{
    0.979,  0, 0.037, 0.0671, 0.0173, 0,     0.473, 0,    0.0668, 0.0595, 0.00687, 0.0533, 1.69, 0.343,
    0.0761, 0, 1.2,   4.89,   0.229,  0.573, 3.44,  4.33, 0.472,  0.322,  0.373,   0.0852, 0,
};

}  // namespace axisflip::detail
