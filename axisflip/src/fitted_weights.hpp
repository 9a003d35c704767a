// Written by `make refit`, in the order of cost_model.hpp's names.
#pragma once

#include "cost_model.hpp"

namespace axisflip::detail {

constexpr Model fitted_model{
    {0.954, 0.0767, 0.0489, 0,    0.00841, 0,     0,     0.364, 0.685, 0.0915, 0.0565, 0.0214, 0.0685, 0.817,
     0.195, 0.0337, 0.0406, 0.72, 8.5,     0.813, 0.542, 0,     10.6,  0.591,  0.175,  0,      0.22,   0.756},
    {0.982, 0.0186, 0.0375, 0,      0.0487, 0,     0.229, 0.0158, 2.12, 0.0965, 0.04, 0, 0.0573, 0.161,
     0.41,  0,      0.0658, 0.0215, 1.01,   0.387, 0,     1.25,   4.92, 0.643,  1.25, 0, 0.219,  1.32},
};

}  // namespace axisflip::detail
