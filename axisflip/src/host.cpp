#include "host.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <system_error>
#include <thread>
#include <vector>

namespace axisflip::detail {
namespace {

template <std::size_t Bytes>
void move_range(const Problem& problem, const char* input, char* output, int64_t first, int64_t last) {
  const Axis row = problem.rank > 0 ? problem.axes[0] : Axis{1, 0, 0};
  while (first < last) {
    const char* from = input;
    char* to = output;
    int64_t rest = first;
    for (int place = 0; place < problem.rank; ++place) {
      const auto& axis = problem.axes[place];
      from += rest % axis.extent * axis.in;
      to += rest % axis.extent * axis.out;
      rest /= axis.extent;
    }
    const int64_t count = std::min(row.extent - first % row.extent, last - first);
    for (int64_t index = 0; index < count; ++index) std::memcpy(to + index * row.out, from + index * row.in, Bytes);
    first += count;
  }
}

}  // namespace

void permute_on_host(const Problem& given, const void* input, void* output, int threads) {
  if (given.elements == 0) return;
  const auto problem = in_widest_units(given, 16);  // memcpy needs no alignment
  constexpr std::array movers{move_range<1>, move_range<2>, move_range<4>, move_range<8>, move_range<16>};
  const auto mover = movers[std::countr_zero(static_cast<uint64_t>(problem.element_bytes))];

  constexpr int64_t bytes_worth_a_thread = 1 << 20;
  const int64_t allowed = threads > 0 ? threads : std::max(1U, std::thread::hardware_concurrency());
  const int64_t share =
      divide_up(problem.elements, std::clamp<int64_t>(problem.bytes() / bytes_worth_a_thread, 1, allowed));
  const auto move_share = [&](int64_t first) {
    mover(problem, static_cast<const char*>(input), static_cast<char*>(output), first,
          std::min(first + share, problem.elements));
  };
  std::vector<std::jthread> helpers;
  helpers.reserve(static_cast<std::size_t>(problem.elements / share));
  for (int64_t first = share; first < problem.elements; first += share) {
    try {
      helpers.emplace_back(move_share, first);
    } catch (const std::system_error&) {
      move_share(first);  // failing now would leave the output half written
    }
  }
  move_share(0);
}

}  // namespace axisflip::detail
