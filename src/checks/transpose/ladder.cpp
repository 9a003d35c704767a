#include "checks/transpose/ladder.hpp"

#include <fmt/format.h>

#include <axisflip.hpp>
#include <cmath>

#include "checks/harness/context.hpp"
#include "gpu/pattern.hpp"
#include "gpu/permutation.hpp"

namespace gpuvet::checks {
namespace {

void run_transpose_ladder(Context& context) {
  const auto& stream = context.stream();
  const auto room = context.buffer_bytes(std::max<std::size_t>(256 * gpu::mib, 4 * context.cuda().l2_bytes), 2);
  const auto size = static_cast<unsigned>(std::sqrt(static_cast<double>(room) / 4)) / 256 * 256;
  const auto from = gpu::Buffer::device(std::size_t{4} * size * size);
  const auto to = gpu::Buffer::device(from.bytes);

  // Each rung permutes four axes: the column in a tile, the tile's column, the row in a tile, and the tile's row.
  const std::vector<std::int64_t> axes{ladder_tile, size / ladder_tile, ladder_tile, size / ladder_tile};
  const std::vector<int> same{0, 1, 2, 3};
  const std::vector<int> turned{2, 3, 0, 1};
  gpu::Permutation(axes, same, 4).fill_on_gpu(from.data, stream);
  const auto measure = [&](const char* name, const std::vector<int>& order, const std::function<void()>& work) {
    const gpu::Permutation definition(axes, order, 4);
    const auto timing =
        context.measure({.prepare = [&](unsigned) { gpu::poison(to, stream); },
                         .work = [&](gpu::Tally*) { work(); },
                         .verify = [&](gpu::Tally* tally) { definition.verify_on_gpu(to.data, tally, stream); },
                         .output = to});
    context.record_rate(name, gigabytes(2 * from.bytes), timing).note = fmt::format("{0} x {0} floats", size);
  };
  const auto climb = [&](const char* name, Rung rung, const std::vector<int>& order) {
    measure(name, order, [&] { run_rung(rung, to, from, size, stream); });
  };
  climb("copy", Rung::copy, same);
  climb("shared_copy", Rung::shared_copy, same);
  climb("naive", Rung::naive, turned);
  climb("coalesced", Rung::coalesced, turned);
  climb("padded", Rung::padded, turned);
  climb("diagonal", Rung::diagonal, turned);
  climb("fine", Rung::fine, {2, 1, 0, 3});
  climb("coarse", Rung::coarse, {0, 3, 2, 1});
  measure("axisflip", turned,
          [&] { axisflip::permute({size, size}, {1, 0}, from.as<float>(), to.as<float>(), stream); });
}

}  // namespace

Check transpose_ladder() {
  CheckSpec spec{.id = "transpose.ladder",
                 .summary = "The eight textbook steps from a copy to a matrix transposition, then axisflip",
                 .level = Level::standard};
  for (const char* name :
       {"copy", "shared_copy", "naive", "coalesced", "padded", "diagonal", "fine", "coarse", "axisflip"}) {
    spec.metrics.push_back({name, "GB/s"});
  }
  return {spec, run_transpose_ladder};
}

}  // namespace gpuvet::checks
