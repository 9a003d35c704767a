#include "checks/harness/context.hpp"
#include "checks/launch/probe.hpp"
#include "gpu/clock.hpp"

namespace gpuvet::checks {
namespace {

void run_launch_latency(Context& context) {
  constexpr unsigned launches = 200;
  const auto& stream = context.stream();
  ProbeWords words(1, stream);
  std::uint64_t value = 0;
  const auto launch_all = [&](bool wait) {
    words.forget();
    for (unsigned launch = 0; launch < launches; ++launch) {
      ++value;
      launch_probe(words.expect(0, value), value, stream);
      if (wait) stream.wait();
    }
  };
  const auto waited = context.measure(words.steps([] {}, [&] { launch_all(true); }));
  context.record("round_trip", 1e6 * waited.host_seconds / launches, waited.tally);

  // The stream is held while the host queues, so that neither side waits for the other.
  const auto queued =
      context.measure(words.steps([&] { gpu::spin(waited.host_seconds, stream); }, [&] { launch_all(false); }));
  context.record("host", 1e6 * queued.host_seconds / launches, queued.tally);
  context.record("device", 1e6 * queued.seconds / launches, queued.tally);
}

}  // namespace

Check launch_latency() {
  return {{.id = "launch.latency",
           .summary = "The cost of launching a tiny kernel: with a wait, on the host, and on the device",
           .level = Level::standard,
           .metrics = {{"round_trip", "us", Better::lower},
                       {"host", "us", Better::lower},
                       {"device", "us", Better::lower}}},
          run_launch_latency};
}

}  // namespace gpuvet::checks
