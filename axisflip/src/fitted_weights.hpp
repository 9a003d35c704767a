// Written by `make refit`, in the order of cost_model.hpp's names.
#pragma once

#include "cost_model.hpp"

namespace axisflip::detail {

constexpr Weights fitted_weights{
    0.995, 0,      0.0418, 0.0548, 0.0171, 0,     0.0484, 0.199,  0.943, 0.0675, 0.0385, 0.0178, 0.0337, 1.76,
    0.235, 0.0732, 0.0217, 0.993,  1.34,   0.329, 0.283,  0.0922, 5.12,  0.459,  0.325,  0.31,   0.123,  0.409,
};

}  // namespace axisflip::detail
