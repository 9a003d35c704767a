// Shares the tiles among threads. They last for one call, so there is no pool for a fork to break.
#include "host/execute.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "formats.hpp"
#include "host/mover.hpp"

namespace axisflip::detail::host {
namespace {

int64_t usable_cpus() {
  cpu_set_t set;
  return sched_getaffinity(0, sizeof(set), &set) == 0 ? CPU_COUNT(&set)
                                                      : std::max(1U, std::thread::hardware_concurrency());
}

/// The host can read the scale at once. It is rounded as the GPU rounds it.
Scaling with_scale_in_alpha(Scaling scaling) {
  if (scaling.scale == nullptr) return scaling;
  const auto scaled = [&](double part) {
    return scaling.in_doubles() ? part * read_as<double>(scaling.scale, scaling.scale_type)
                                : static_cast<float>(part) * read_as<float>(scaling.scale, scaling.scale_type);
  };
  scaling.alpha = {scaled(scaling.alpha.real), scaled(scaling.alpha.imag)};
  scaling.scale = nullptr;
  return scaling;
}

}  // namespace

void execute(const Problem& problem, const Scaling& given, const void* input, void* output, const Options& options) {
  if (problem.elements == 0) return;
  const auto scaling = with_scale_in_alpha(given);
  const int64_t output_bytes = scaling.output_bytes(problem.element_bytes);
  const int64_t bytes = problem.elements * std::max(problem.element_bytes, output_bytes);
  const bool large = bytes >= options.large_bytes;
  auto tiling = plan_tiling(problem, large, large && options.kernels->stream != nullptr && !scaling.reads_output());
  if (output_bytes != problem.element_bytes) resize_output(tiling, problem.element_bytes, output_bytes);
  const Job job{tiling, *options.kernels, scaling, static_cast<const char*>(input), static_cast<char*>(output)};
  int64_t threads = std::min(bytes / options.bytes_worth_a_thread, tiling.tiles);
  if (threads <= 1) return Mover(job).move(0, tiling.tiles);
  threads = std::min(threads, options.threads > 0 ? options.threads : usable_cpus());

  // Shares shrink as the work runs out, so a thread that starts late or loses its CPU holds nobody up.
  std::atomic<int64_t> taken = 0;
  const int64_t least_share = std::max<int64_t>(1, tiling.tiles / (64 * threads));
  const auto work = [&](Mover& mover) {
    for (int64_t first = taken; first < tiling.tiles;) {
      const int64_t last =
          std::min(tiling.tiles, first + std::max(least_share, (tiling.tiles - first) / (2 * threads)));
      if (!taken.compare_exchange_weak(first, last)) continue;
      mover.move(first, last);
      first = taken;
    }
  };
  Mover own(job);
  std::vector<std::jthread> helpers;
  try {
    while (std::ssize(helpers) < threads - 1)
      helpers.emplace_back([&work, mover = Mover(job)]() mutable { work(mover); });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the threads that did start do all the work
  }
  work(own);
}

}  // namespace axisflip::detail::host
