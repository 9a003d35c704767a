#include "checks/memory/bandwidth.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "checks/harness/context.hpp"
#include "gpu/pattern.hpp"

namespace gpuvet::checks {
namespace {

/// About a millisecond and a half of traffic, so that a kernel's ramp is under 0.5%, and never under 8 times the L2.
std::size_t bandwidth_buffer_bytes(const Context& context) {
  const auto by_rate = static_cast<std::size_t>(context.cuda().peak_bandwidth_gb_per_s.value_or(0) * 1.5) * gpu::mib;
  const auto by_cache = static_cast<std::size_t>(context.cuda().l2_bytes) / gpu::mib * 8 * gpu::mib;
  return context.buffer_bytes(std::max({by_rate, by_cache, 512 * gpu::mib}), 3);
}

void run_memory_bandwidth(Context& context) {
  const auto& stream = context.stream();
  const auto bytes = bandwidth_buffer_bytes(context);
  auto a = gpu::Buffer::device(bytes);
  auto b = gpu::Buffer::device(bytes);
  auto c = gpu::Buffer::device(bytes);
  const auto depth = context.access_depth();
  const auto measure = [&](const char* name, std::size_t passes, const gpu::Steps& steps) {
    context.record_rate(name, gigabytes(passes * bytes), context.measure(steps, 3)).note =
        "buffers of " + byte_size(static_cast<std::int64_t>(bytes));
  };

  // The verifying kernel is the read.
  const gpu::Pattern source{.seed = 100};
  gpu::fill(b, source, stream);
  measure("read", 1,
          {.work = [&](gpu::Tally* tally) { gpu::verify(b, source, tally, stream); },
           .verify = [&](gpu::Tally* tally) { gpu::verify(b, source, tally, stream); },
           .output = b});

  // Each round has its own seed, so that the last round's data is its poison.
  gpu::Pattern written;
  measure("write", 1,
          {.prepare = [&](unsigned round) { written.seed = 200 + round; },
           .work = [&](gpu::Tally*) { gpu::fill(a, written, stream, depth); },
           .verify = [&](gpu::Tally* tally) { gpu::verify(a, written, tally, stream); },
           .output = a});

  gpu::fill(b, source, stream);
  measure("copy", 2,
          {.prepare = [&](unsigned) { gpu::poison(a, stream); },
           .work = [&](gpu::Tally*) { stream_copy(a, b, stream, depth); },
           .verify = [&](gpu::Tally* tally) { gpu::verify(a, source, tally, stream); },
           .output = a});

  const Triad triad{a, b, c};
  triad.fill_inputs(stream);
  measure("triad", 3,
          {.prepare = [&](unsigned) { gpu::poison(a, stream); },
           .work = [&](gpu::Tally*) { triad.run(stream, depth); },
           .verify = [&](gpu::Tally* tally) { triad.verify(tally, stream); },
           .output = a});

  for (auto* buffer : {&a, &b, &c}) context.spare_memory().push_back(std::move(*buffer));
}

}  // namespace

Check memory_bandwidth() {
  // The host queues all rounds during the warm-up, so it does not matter that the host is busy.
  return {.spec = {.id = "memory.bandwidth",
                   .summary = "Read, write, copy and triad rates of device memory",
                   .metrics = {{"read", "GB/s"}, {"write", "GB/s"}, {"copy", "GB/s"}, {"triad", "GB/s"}}},
          .run = run_memory_bandwidth,
          .bears_a_busy_host = true};
}

}  // namespace gpuvet::checks
