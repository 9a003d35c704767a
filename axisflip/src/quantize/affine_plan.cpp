// Chooses the GPU kernel for a part of axisflip_affine.
#include "direct_choice.hpp"
#include "launch.hpp"
#include "quantize/affine.hpp"
#include "queue.hpp"

namespace axisflip::detail {

bool takes_words(const AffinePart& part) {
  const int64_t output_bytes = type_facts[part.scaling.output_type].bytes;
  if (part.problem.element_bytes > 4 || output_bytes > 4) return false;
  const Terms& terms = part.terms;
  for (const TermArray& array : terms.arrays) {
    const bool is_usual = array.type == AXISFLIP_F32 || array.type == AXISFLIP_BF16 || array.type == AXISFLIP_F16;
    if (array.data != nullptr && !is_usual) return false;
  }
  // A word may reach into a second run. It may reach further only where all runs are the same.
  const int64_t longest_word = most_word_bytes / output_bytes;
  if (terms.fast.inner.stride.value > 1) return terms.fast.inner.stride.value >= longest_word - 1;
  return terms.fast.outer.stride.value >= longest_word - 1 || terms.repeats();
}

bool has_common_terms(const AffinePart& part) {
  const Terms& terms = part.terms;
  if (part.scaling.alpha.real != 1 || part.scalar_bias.real != 0 || part.scaling.reads_output()) return false;
  const auto is_plain = [](const TermArray& array) {
    if (array.data == nullptr || array.type != AXISFLIP_F32) return false;
    return array.slope == 0 || (array.slope == 1 && low_bits(array.data, entries_in_vector * sizeof(float)) == 0);
  };
  if (terms.upper_count > 0 || !is_plain(terms.arrays[alpha_term])) return false;
  const auto steps_alike = [](const TermLevel& level) { return level.steps[alpha_term] == level.steps[bias_term]; };
  const TermArray& bias = terms.arrays[bias_term];
  return bias.data == nullptr || (is_plain(bias) && steps_alike(terms.fast.outer) && steps_alike(terms.fast.inner));
}

Schedule plan_single_elements(const AffinePart& part, const Device& device) {
  Setting setting = setting_for(part.problem, part.scaling, part.tensors);
  // Pointers that are aligned only to their elements allow no longer word.
  setting.pointers = {part.problem.element_bytes, setting.output_bytes};
  setting.device = device;
  Schedule schedule{KernelKind::direct, part.problem.element_bytes, part.problem.bytes()};
  plan_direct(part.problem, setting, schedule.direct, Launch::gathered);
  return schedule;
}

void affine_on_gpu(const AffinePart& part, void* stream) {
  if (!takes_words(part)) return launch_affine(plan_single_elements(part, current_device()), part, stream);
  Setting setting = setting_for(part.problem, part.scaling, part.tensors);
  setting.device = current_device();
  Schedule spare;
  launch_affine(recent_schedule(part.problem, setting, spare), part, stream);
}

}  // namespace axisflip::detail
