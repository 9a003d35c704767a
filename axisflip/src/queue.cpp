#include "queue.hpp"

#include <memory>
#include <utility>

#include "batch.hpp"
#include "launch.hpp"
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

Setting setting_for(const Problem& problem, const Scaling& scaling, Tensors tensors) {
  const auto of = [](const char* pointer) {
    return alignment_of(reinterpret_cast<intptr_t>(pointer), widest_alignment);
  };
  if (scaling.moves_bits()) return {.pointers = {of(tensors.input), of(tensors.output)}};
  const int64_t output_bytes = scaling.output_bytes(problem.element_bytes);
  if (of(tensors.input) < problem.element_bytes || of(tensors.output) < output_bytes) {
    throw Failure(AXISFLIP_BAD_ARGUMENT, "to scale or convert, both pointers must be aligned to their element's size");
  }
  return {.pointers = {of(tensors.input), of(tensors.output)},
          .output_bytes = output_bytes,
          .has_terms = scaling.has_terms};
}

const Schedule* KeptSchedule::get(const Problem& problem, const Setting& setting) const {
  std::call_once(once_, [&] { plan_schedule(problem, setting_ = setting, schedule_); });
  return setting == setting_ ? &schedule_ : nullptr;
}

const Schedule& recent_schedule(const Problem& problem, const Setting& setting, Schedule& spare) {
  if (auto* recent = recent_plans()) return recent->get(problem, setting);
  plan_schedule(problem, setting, spare);
  return spare;
}

void enqueue(const Problem& problem, const KeptSchedule* kept, const Scaling& scaling, Tensors tensors, void* stream) {
  auto* recent = recent_plans();
  if (problem.elements == 0) return;
  auto setting = setting_for(problem, scaling, tensors);
  setting.device = current_device();
  const auto start = [&](const Schedule& schedule) {
    if (schedule.kind != KernelKind::halves) return launch(schedule, scaling, tensors.input, tensors.output, stream);
    const int64_t output_bytes = scaling.output_bytes(problem.element_bytes);
    for (const auto& half : halves_of(problem))
      enqueue(half, nullptr, scaling, start_of(half, tensors.input, tensors.output, output_bytes), stream);
  };
  if (const auto* ready = kept != nullptr ? kept->get(problem, setting) : nullptr) return start(*ready);
  if (recent != nullptr) return start(recent->get(problem, setting));
  Schedule schedule;
  plan_schedule(problem, setting, schedule);
  start(schedule);
}

void enqueue(std::span<const Item> items, void* stream) {
  Batch batch;
  for (const auto& [problem, tensors] : items) {
    if (problem.elements == 0) continue;
    auto setting = setting_for(problem, {}, tensors);
    setting.device = current_device();
    const auto outcome = batch.add(problem, setting, tensors);
    if (outcome == Batch::Outcome::too_large) enqueue(problem, nullptr, {}, tensors, stream);
    if (outcome != Batch::Outcome::full) continue;
    launch(std::exchange(batch, {}).kernel(), stream);
    batch.add(problem, setting, tensors);
  }
  if (batch.kernel().item_count > 0) launch(batch.kernel(), stream);
}

}  // namespace axisflip::detail
