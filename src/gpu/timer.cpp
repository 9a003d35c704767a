#include "gpu/timer.hpp"

#include <algorithm>

#include "gpu/clock.hpp"
#include "gpu/pattern.hpp"
#include "os/stopwatch.hpp"

namespace gpuvet::gpu {

Timing time_steps(const Stream& stream, const Steps& steps, const TimerOptions& options) {
  const DeviceTally tally(stream);
  const ClockMeter clock(stream);
  const std::vector<Marker> starts(options.rounds + 1);
  const std::vector<Marker> stops(options.rounds + 1);
  std::vector<double> host_seconds(options.rounds + 1);
  const auto queue_round = [&](unsigned round, double delay_seconds) {
    steps.prepare(round);
    starts[round].record(stream);
    const os::Stopwatch host_clock;
    steps.work(tally.get());
    host_seconds[round] = host_clock.seconds();
    if (delay_seconds > 0) spin(delay_seconds, stream);
    stops[round].record(stream);
    if (options.flip_bit && round == options.rounds) flip_bit(steps.output, stream);
    steps.verify(tally.get());
  };

  if (options.warms_up) queue_round(0, 0);
  double delay_seconds = 0;
  if (options.delay_share > 0) {
    queue_round(0, 0);  // the first one's time includes loading the kernel
    stream.wait();
    delay_seconds = options.delay_share * stops[0].seconds_since(starts[0]);
  }
  // Nothing waits between rounds, so the host stays ahead and its launch latency is not timed.
  clock.start();
  for (unsigned round = 1; round <= options.rounds; ++round) queue_round(round, delay_seconds);
  clock.stop();
  // Waiting inside a copy to the host could hold up the copies of other threads.
  stream.wait();

  Timing timing{.clock_mhz = clock.megahertz(), .tally = tally.read()};
  std::vector<double> seconds(options.rounds);
  for (unsigned round = 1; round <= options.rounds; ++round)
    seconds[round - 1] = stops[round].seconds_since(starts[round]);
  std::ranges::sort(seconds);
  timing.seconds = seconds[seconds.size() / 2];
  std::sort(host_seconds.begin() + 1, host_seconds.end());
  timing.host_seconds = host_seconds[1 + options.rounds / 2];
  return timing;
}

}  // namespace gpuvet::gpu
