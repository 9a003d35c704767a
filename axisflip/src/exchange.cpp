#include "exchange.hpp"

#include "move.hpp"

namespace axisflip::detail {

std::optional<ExchangeKernel> plan_exchange(const Problem& given, const void* data) {
  const auto problem = in_widest_units(given, alignment_of(reinterpret_cast<intptr_t>(data), 16));
  const int64_t size = problem.element_bytes;
  if (problem.input_start != 0 || problem.output_start != 0 || problem.rank < 2 || problem.rank > 3)
    return std::nullopt;
  auto columns = problem.axes[0];
  auto rows = problem.axes[1];
  auto matrices = problem.rank == 3 ? problem.axes[2] : Axis{1, 0, 0};
  if (problem.rank == 3 && rows.in == rows.out) std::swap(rows, matrices);
  if (columns.out != size || rows != Axis{columns.extent, size, columns.in} || matrices.in != matrices.out)
    return std::nullopt;
  const int64_t tiles = divide_up(rows.extent, exchange_side(size));
  const int64_t blocks = (tiles / 2 + 1) * tiles * matrices.extent;
  if (blocks > INT32_MAX) return std::nullopt;
  return ExchangeKernel{static_cast<uint32_t>(blocks),
                        Divisor::of(tiles / 2 + 1),
                        Divisor::of(tiles),
                        rows.extent,
                        rows.out,
                        matrices.out,
                        size};
}

void exchange_on_host(const ExchangeKernel& kernel, char* data) {
  with_move(kernel.element_bytes, [&](auto move) {
    using Phases = ExchangePhases<typename decltype(move)::Element>;
    typename Phases::Shared shared;
    for (uint32_t block = 0; block < kernel.blocks; ++block) {
      for (uint32_t thread = 0; thread < exchange_threads; ++thread) Phases(kernel, data, block, thread).load(shared);
      for (uint32_t thread = 0; thread < exchange_threads; ++thread) Phases(kernel, data, block, thread).store(shared);
    }
  });
}

}  // namespace axisflip::detail
