#include "checks/memory/latency.hpp"

#include <bit>

#include "checks/harness/context.hpp"
#include "gpu/pattern.hpp"

namespace gpuvet::checks {
namespace {

/// `steps` is no multiple of the links, or a chase that did nothing would end in the right place.
void measure_latency(Context& context, const char* name, ChasePath path, std::size_t bytes, unsigned steps) {
  const auto& stream = context.stream();
  const auto chain = gpu::Buffer::device(bytes);
  const auto end = gpu::Buffer::device(8);
  build_chain(chain, stream);

  // Each round goes on where the last one stopped, so that a chain larger than the caches never meets a line again.
  constexpr unsigned most_rounds = 16;
  std::vector<std::uint64_t> stops{0};
  while (stops.size() <= most_rounds) {
    auto link = static_cast<unsigned>(stops.back());
    for (unsigned step = 0; step < steps; ++step) link = next_link(link, bytes / chase_link_bytes);
    stops.push_back(link);
  }
  const auto expected = gpu::upload(stops, stream);

  std::size_t now = 0;
  const auto timing = context.measure(
      {.prepare =
           [&](unsigned round) {
             now = round % most_rounds;
             gpu::poison(end, stream);
           },
       .work = [&](gpu::Tally*) { chase(path, chain, stops[now], steps, end, stream); },
       .verify = [&](gpu::Tally* tally) { gpu::compare(end, expected.part(8 * (now + 1), 8), tally, stream); },
       .output = end});
  context.record(name, 1e9 * timing.seconds / steps, timing.tally);
}

void run_memory_latency(Context& context) {
  constexpr std::size_t small = chase_shared_links * chase_link_bytes;
  measure_latency(context, "shared", ChasePath::shared, small, 100'001);
  measure_latency(context, "l1", ChasePath::through_l1, small, 100'001);
  measure_latency(context, "l2", ChasePath::past_l1, gpu::mib, 20'001);
  measure_latency(context, "device", ChasePath::past_l1, std::bit_floor(context.buffer_bytes(gpu::gib, 1)), 10'001);
}

}  // namespace

Check memory_latency() {
  return {{.id = "memory.latency",
           .summary = "A pointer chase through shared memory, L1, L2 and device memory",
           .level = Level::standard,
           .metrics = {{"shared", "ns", Better::lower},
                       {"l1", "ns", Better::lower},
                       {"l2", "ns", Better::lower},
                       {"device", "ns", Better::lower}}},
          run_memory_latency};
}

}  // namespace gpuvet::checks
