// Chooses the size of a GEMM, and times and verifies it.
#pragma once

#include "checks/gemm/gemm_problem.hpp"
#include "checks/harness/context.hpp"
#include "gpu/pattern.hpp"
#include "model/occupancy.hpp"

namespace gpuvet::checks {

/// 8192 fills a large GPU. A small GPU and a desktop get less, to keep each kernel short.
inline unsigned filling_gemm_size(const Context& context) {
  return context.cuda().multiprocessors >= 64 && !drives_desktop(context.gpu()) ? 8192 : 4096;
}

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
