#include <memory>
#include <random>

#include "checks/harness/context.hpp"
#include "checks/launch/probe.hpp"

namespace gpuvet::checks {
namespace {

void measure_parameters(Context& context, const char* name, decltype(launch_with_arguments) launch) {
  const auto& stream = context.stream();
  ProbeWords words(1, stream);
  const auto arguments = std::make_unique<ProbeArguments>();
  std::mt19937_64 random(1);
  // Each launch reads another row, which is new just before it. So every byte is verified, and stale ones show.
  const auto timing = context.measure(words.steps([&] { words.forget(); },
                                                  [&] {
                                                    for (unsigned row = 0; row < ProbeArguments::rows; ++row) {
                                                      std::uint64_t sum = 0;
                                                      for (auto& column : arguments->near.values)
                                                        sum += column[row] = random();
                                                      for (auto& column : arguments->far.values)
                                                        sum += column[row] = random();
                                                      launch(words.expect(0, sum), *arguments, row, stream);
                                                    }
                                                    stream.wait();
                                                  }));
  context.record(name, 1e6 * timing.host_seconds / ProbeArguments::rows, timing.tally);
}

void run_launch_parameters(Context& context) {
  measure_parameters(context, "constant_copy", launch_with_constants);
  try {
    measure_parameters(context, "arguments", launch_with_arguments);
  } catch (const gpu::CudaError& error) {
    if (error.code != cudaErrorNotSupported && error.code != cudaErrorCallRequiresNewerDriver) throw;
    context.record_unknown("arguments", {Absence::not_supported, "it needs CUDA 12.1 and driver 530"});
  }
}

}  // namespace

Check launch_parameters() {
  return {
      {.id = "launch.parameters",
       .summary = "A launch with 32,000 bytes of arguments, against 4,000 and a copy of the rest to constant memory",
       .level = Level::standard,
       .metrics = {{"arguments", "us", Better::lower}, {"constant_copy", "us", Better::lower}}},
      run_launch_parameters};
}

}  // namespace gpuvet::checks
