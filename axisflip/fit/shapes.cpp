#include "shapes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace axisflip::fit {
namespace {

enum class Kind { odd, short_kept_axis, short_ends, skinny, many_axes, equal_axes, even, round, count };

class Drawing {
 public:
  Drawing(double elements, std::mt19937& random) : room_(elements), random_(random) {}

  Layout draw(Kind kind) {
    if (kind == Kind::short_kept_axis) add(between(2, between(5, 40)));
    if (kind == Kind::short_ends || kind == Kind::skinny) add(between(2, kind == Kind::skinny ? 31 : 9));
    if (kind == Kind::short_ends) add(between(2, 9));
    if (kind == Kind::many_axes) {
      for (const int64_t most = between(4, 7); room_ > 1.5;) add(between(2, most));
    } else if (kind == Kind::equal_axes) {
      for (const int64_t extent = between(2, between(4, 17)); room_ * room_ > 0.7 * static_cast<double>(extent);)
        add(extent);
    } else {
      fill(kind == Kind::skinny ? 1 : between(2, kind == Kind::odd || kind >= Kind::even ? 6 : 4), kind);
    }

    // So far the fastest axis is first, and `order` lists the output's axes in the same way.
    if (kind == Kind::skinny && between(0, 1) == 0) std::ranges::reverse(extents_);
    std::vector<int> order(extents_.size());
    std::iota(order.begin(), order.end(), 0);
    if (kind == Kind::short_ends) {
      std::swap(extents_[1], extents_.back());
      std::swap(order.front(), order.back());
    }
    const int kept = kind == Kind::short_kept_axis || kind == Kind::short_ends ? 1 : 0;
    do {
      std::shuffle(order.begin() + kept, order.end(), random_);
    } while (std::ranges::is_sorted(order));
    Layout layout{{extents_.rbegin(), extents_.rend()}, {order.rbegin(), order.rend()}};
    for (int& axis : layout.axes) axis = static_cast<int>(order.size()) - 1 - axis;
    return layout;
  }

 private:
  int64_t between(int64_t least, int64_t most) { return least + static_cast<int64_t>(random_() % (most - least + 1)); }

  void add(int64_t extent) { room_ /= static_cast<double>(extents_.emplace_back(extent)); }

  void fill(int64_t axes, Kind kind) {
    for (; axes > 0; --axes) {
      const double spread = axes > 1 ? static_cast<double>(between(60, 140)) / 100 : 1;
      const auto extent = static_cast<int64_t>(spread * std::pow(room_, 1 / static_cast<double>(axes)));
      const int64_t unit = kind == Kind::round ? 16 : int64_t{2} << between(0, 3);
      add(kind >= Kind::even ? std::max(unit, extent / unit * unit) : extent | 1);
    }
  }

  double room_;
  std::mt19937& random_;
  std::vector<int64_t> extents_;
};

}  // namespace

Layout draw_shape(int number, double elements, std::mt19937& random) {
  const double spread = 0.7 + static_cast<double>(random() % 60) / 100;
  return Drawing(spread * elements, random).draw(static_cast<Kind>(number % static_cast<int>(Kind::count)));
}

}  // namespace axisflip::fit
