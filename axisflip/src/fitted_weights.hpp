// Written by `make refit`, in the order of cost_model.hpp's names.
#pragma once

#include "cost_model.hpp"

namespace axisflip::detail {

constexpr Model fitted_model{
    {0.983, 0,      0.0445, 0.0517, 0.0197, 0,     0,     0.225,  0.893, 0.0657, 0.0479, 0.0282, 0.0464, 1.56,
     0.302, 0.0882, 0.0193, 1.02,   1.86,   0.332, 0.294, 0.0699, 7.14,  0.473,  0.34,   0.147,  0.118,  0.352},
    {0.99,   0, 0.0429, 0.0637, 0.0141, 0,     0.24,  0.00297, 2.04, 0.074, 0.0234, 0.00765, 0.0379, 1.06,
     0.0719, 0, 0.028,  0.456,  0.548,  0.415, 0.187, 0,       5.32, 0.304, 1.2,    0,       0.121,  1.22},
};

}  // namespace axisflip::detail
