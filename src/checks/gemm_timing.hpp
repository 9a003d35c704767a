#pragma once

#include "checks/context.hpp"
#include "checks/gemm_problem.hpp"
#include "gpu/pattern.hpp"

namespace gpuvet::checks {

/// Times `multiply`, which writes the problem's C. The first result is checked against the reference, and every timed
/// one must equal it bit for bit, which catches an error too small for any tolerance.
inline gpu::Timing time_gemm(const Context& context, const GemmProblem& problem, const std::function<void()>& multiply,
                             unsigned rounds) {
  const auto& stream = context.stream();
  const auto first = gpu::Buffer::device(problem.c.bytes);
  bool warm_up = true;
  return context.measure({.prepare =
                              [&](unsigned round) {
                                warm_up = round == 0;
                                gpu::poison(problem.c, stream);
                              },
                          .work = [&](gpu::Tally*) { multiply(); },
                          .verify =
                              [&](gpu::Tally* tally) {
                                if (!warm_up) return gpu::compare(problem.c, first, tally, stream);
                                problem.verify(tally, stream);
                                gpu::copy(first, problem.c, stream);
                              },
                          .output = problem.c},
                         rounds);
}

}  // namespace gpuvet::checks
