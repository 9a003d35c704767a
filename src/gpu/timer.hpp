// Times work on the GPU, and verifies every result that it times.
//
//     warm-up:     prepare   work                     verify
//     each round:  prepare | event  work  event |     verify
#pragma once

#include <functional>
#include <optional>

#include "gpu/tally.hpp"

namespace gpuvet::gpu {

/// Each step queues work on the stream. `round` is 0 for the warm-up.
struct Steps {
  std::function<void(unsigned round)> prepare = [](unsigned) {};
  std::function<void(Tally*)> work;
  std::function<void(Tally*)> verify;
  /// What `verify` looks at, and so where fault injection flips a bit.
  View output;
};

struct TimerOptions {
  unsigned rounds = 5;
  /// False where the same kernels have just run on the same buffers, so that round 0 can be left out.
  bool warms_up = true;
  /// Fault injection: flip a bit of the last round's output, or add this share to each round's time.
  bool flip_bit = false;
  double delay_share = 0;
};

struct Timing {
  /// The median round.
  double seconds = 0;
  /// The median time that `work` took to return. It means something where `prepare` waits for the stream.
  double host_seconds = 0;
  std::optional<double> clock_mhz;
  Tally tally{};
};

Timing time_steps(const Stream& stream, const Steps& steps, const TimerOptions& options);

}  // namespace gpuvet::gpu
