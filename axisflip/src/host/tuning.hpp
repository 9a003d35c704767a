// What differs between the makers' processors. docs/cpu.md names the two on which these were timed.
#pragma once

namespace axisflip::detail::host {

struct Tuning {
  /// Whether the input is prefetched only as far as the second-level cache.
  bool shallow_prefetch;
  /// The cycles of writing a run of the output, and of starting a run of the input.
  double piece_cycles, input_run_cycles;
};

constexpr Tuning intel_tuning{true, 15, 1000}, usual_tuning{false, 40, 300};

inline Tuning own_tuning() {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_is("intel")) return intel_tuning;
#endif
  return usual_tuning;
}

}  // namespace axisflip::detail::host
