// Random dense transpositions of the kinds that programs have, the awkward ones above all.
#pragma once

#include <axisflip.hpp>
#include <random>

namespace axisflip::fit {

/// Kinds take turns by `number`. The tensor has about `elements`, and is never a plain copy.
Layout draw_shape(int number, double elements, std::mt19937& random);

}  // namespace axisflip::fit
