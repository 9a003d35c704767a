// A random stack of square matrices, and what it holds once each has been transposed where it lies.
#pragma once

#include "trial.hpp"

namespace axisflip::test {

struct SquareTrial {
  explicit SquareTrial(unsigned seed) {
    std::mt19937 random(seed);
    const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
    const int64_t size = int64_t{1} << below(5);
    const int64_t count = 1 + below(3), side = 2 + below(seed % 2 == 0 ? 280 : 70);
    const int64_t row = side + below(2) * below(5), matrix = side * row + below(2) * below(5);
    layout = {{count, side, side},       {0, 2, 1},        AXISFLIP_BITS,
              static_cast<size_t>(size), {matrix, row, 1}, {matrix, row, 1}};
    data.bytes.resize(((count - 1) * matrix + (side - 1) * row + side) * size);
    data.owned.resize(data.bytes.size());
    data.misalignment = below(16) * size;
    std::ranges::generate(data.bytes, random);
    expected = data.bytes;
    for (int64_t element = 0; element < count * side * side; ++element) {
      const int64_t first = element / side / side * matrix, down = element / side % side, across = element % side;
      const int64_t to = (first + down * row + across) * size;
      std::copy_n(&data.bytes[(first + across * row + down) * size], size, &expected[to]);
      std::fill_n(data.owned.begin() + to, size, true);
    }
  }

  Layout layout;
  Memory data;
  std::vector<char> expected;
};

}  // namespace axisflip::test
