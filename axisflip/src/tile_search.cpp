#include "tile_search.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "tile_layout.hpp"

namespace axisflip::detail {
namespace {

constexpr std::array<int64_t, 14> run_choices{32, 64, 96, 128, 160, 192, 256, 384, 512, 1024, 2048, 4096, 8192, 16384};

/// One side's different reaches, shortest first.
class Reaches {
 public:
  Reaches(const TileSpace& space, Reach (*reach_for)(const TileSpace&, int64_t), int64_t least_bytes) {
    for (const auto bytes : run_choices) {
      // Wider elements are less particular, and fewer choices plan them sooner.
      if (bytes < least_bytes || (!is_narrow(space.problem.element_bytes) && bytes < 256 && bytes % 64 != 0)) continue;
      const auto reach = reach_for(space, bytes);
      if (count_ == 0 || reach != reaches_[count_ - 1]) reaches_[count_++] = reach;
    }
  }
  std::span<const Reach> all() const { return {reaches_.data(), count_}; }

 private:
  std::array<Reach, run_choices.size()> reaches_;
  std::size_t count_ = 0;
};

struct Choice {
  const TileSpace* space = nullptr;
  TileShape shape;
  double cost = INFINITY;
};

}  // namespace

void for_each_candidate(const TileSpace& space, int64_t most, bool thorough,
                        const std::function<void(const Candidate&)>& visit) {
  const int64_t least_run = thorough ? 0
                                     : std::min<int64_t>(is_narrow(space.problem.element_bytes) ? 96 : 128,
                                                         most / 256 * space.problem.element_bytes);
  // Narrow elements need large tiles, to spread the cost of their tables.
  const int64_t least = most / (is_narrow(space.problem.element_bytes) ? 4 : 6);
  const Reaches inputs(space, input_reach, least_run);
  const Reaches outputs(space, output_reach, least_run);
  for (const auto input : inputs.all()) {
    int64_t last_bytes = 0;
    for (const auto output : outputs.all()) {
      const int64_t bytes = tile_bytes(space, input, output);
      if (bytes > most) break;
      if (bytes == last_bytes || (!thorough && bytes < least)) continue;
      last_bytes = bytes;
      visit({space, input, output});
    }
  }
}

std::optional<double> plan_tiles(const Problem& problem, const Setting& setting, TileKernel& kernel) {
  const auto box = box_space(problem, setting.pointers);
  if (box.input_run_axes == 0 || box.output_run_axes == 0) return std::nullopt;
  const auto merged = merged_space(box);
  // A small tensor gets smaller tiles, so that each multiprocessor has one or two.
  int64_t most = std::clamp<int64_t>(problem.bytes() / setting.device.multiprocessors, 8192,
                                     largest_tile_bytes(problem.element_bytes));
  for (const bool thorough : {false, true, true}) {
    Choice best;
    const auto weigh = [&](const Candidate& candidate) {
      auto shape = shape_tile(candidate.space, candidate.input, candidate.output);
      if (!shape) return;
      if (const double cost = weigh_tile(candidate.space, *shape, setting.device, best.cost); cost < best.cost)
        best = {&candidate.space, *shape, cost};
    };
    for_each_candidate(box, most, thorough, weigh);
    if (merged) for_each_candidate(*merged, most, thorough, weigh);
    if (best.space == nullptr) continue;
    if (best.shape.blocks <= 4 * setting.device.multiprocessors) best.shape.threads = max_threads;
    if (lay_out_tile(*best.space, best.shape, setting.device, kernel)) return best.cost;
    most /= 2;  // its padding outgrew the estimate
  }
  return std::nullopt;
}

}  // namespace axisflip::detail
