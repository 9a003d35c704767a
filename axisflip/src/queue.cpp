#include "queue.hpp"

#include <memory>
#include <utility>

#include "launch.hpp"
#include "notional_output.hpp"
#include "recent_plans.hpp"

namespace axisflip::detail {
namespace {

/// This thread's, or null once its destructors have run: an exit handler may still call.
/// They are on the heap, as thread-local data comes out of the stack of every thread of the program.
RecentPlans* recent_plans() {
  thread_local bool ended = false;
  struct Owner {
    std::unique_ptr<RecentPlans> plans = std::make_unique<RecentPlans>();
    ~Owner() { ended = true; }
  };
  if (ended) return nullptr;
  thread_local const Owner owner;
  return owner.plans.get();
}

}  // namespace

Alignment alignment_for(const Problem& problem, const Scaling& scaling, Tensors tensors) {
  const auto of = [](const char* pointer) {
    return alignment_of(reinterpret_cast<intptr_t>(pointer), widest_alignment);
  };
  if (scaling.moves_bits()) return {of(tensors.input), of(tensors.output)};
  const int64_t output_bytes = scaling.output_bytes(problem.element_bytes);
  if (of(tensors.input) < problem.element_bytes || of(tensors.output) < output_bytes) {
    throw Failure(AXISFLIP_BAD_ARGUMENT, "to scale or convert, both pointers must be aligned to their element's size");
  }
  return {of(tensors.input), of(NotionalOutput(tensors.output, problem.element_bytes, output_bytes).start)};
}

void enqueue(const Problem& problem, const Schedule* ready, const Scaling& scaling, Tensors tensors, void* stream) {
  const auto pointers = alignment_for(problem, scaling, tensors);
  const auto start = [&](const Schedule& schedule) {
    launch(schedule, scaling, tensors.input, tensors.output, stream);
  };
  if (ready != nullptr && pointers.input == widest_alignment && pointers.output == widest_alignment &&
      (scaling.moves_bits() || (ready->element_bytes == problem.element_bytes && ready->kind != KernelKind::copy))) {
    return start(*ready);
  }
  if (auto* recent = recent_plans()) return start(recent->get(problem, pointers, scaling.moves_bits()));
  Schedule schedule;
  plan_schedule(problem, pointers, scaling.moves_bits(), schedule);
  start(schedule);
}

void enqueue(std::span<const Item> items, void* stream) {
  BatchKernel batch{};
  for (const auto& [problem, tensors] : items) {
    if (problem.elements == 0) continue;
    const auto small = for_batch(problem, tensors);
    if (!small) {
      enqueue(problem, nullptr, {}, tensors, stream);
    } else if (!add_to_batch(batch, *small, tensors)) {
      launch(std::exchange(batch, {}), stream);
      add_to_batch(batch, *small, tensors);
    }
  }
  if (batch.item_count > 0) launch(batch, stream);
}

}  // namespace axisflip::detail
