// Runs the real planner, and the kernels' own phases block by block on the CPU.
#pragma once

#include <algorithm>
#include <vector>

#include "conversion.hpp"
#include "queue.hpp"
#include "tile_phases.hpp"

namespace axisflip::detail {

template <class Operation>
void emulate_block(const TileKernel& kernel, uint32_t block, const char* input, char* output,
                   const Operation& operation) {
  std::vector<Pack<uint64_t, 2>> shared(divide_up(kernel.shared_bytes, chunk_bytes), {{~0ULL, ~0ULL}});
  const auto phases = [&](uint32_t thread) {
    return TilePhases<Operation>(kernel, reinterpret_cast<char*>(shared.data()), thread);
  };
  for (uint32_t thread = 0; thread < kernel.threads; ++thread) phases(thread).list_input_rows(block, input, output);
  for (uint32_t thread = 0; thread < kernel.threads; ++thread) phases(thread).load();
  for (uint32_t thread = 0; thread < kernel.threads; ++thread) phases(thread).store(operation.ready());
}

inline Schedule emulate(const Problem& problem, const Scaling& scaling, const char* from, char* to) {
  const auto tensors = locate(problem, from, to, scaling.output_bytes(problem.element_bytes));
  Schedule schedule;
  plan_schedule(problem, alignment_for(problem, scaling, tensors), scaling.moves_bits(), schedule);
  if (schedule.kind == KernelKind::copy) std::copy_n(tensors.input, schedule.bytes, tensors.output);
  with_operation(scaling, schedule.element_bytes, tensors.output, [&](const auto& operation, char* output) {
    for (int64_t number = 0; schedule.kind == KernelKind::strided && number < schedule.strided.elements; ++number) {
      move_one(schedule.strided, number, tensors.input, output, operation.ready());
    }
    for (uint32_t block = 0; schedule.kind == KernelKind::tile && block < schedule.tile.blocks; ++block) {
      emulate_block(schedule.tile, block, tensors.input, output, operation);
    }
  });
  return schedule;
}

}  // namespace axisflip::detail
