#include "emulation.hpp"

#include "conversion.hpp"
#include "direct.hpp"

namespace axisflip::detail {

void emulate(const Schedule& schedule, const Scaling& scaling, Tensors tensors) {
  if (schedule.kind == KernelKind::copy) std::copy_n(tensors.input, schedule.bytes, tensors.output);
  with_operation(scaling, schedule.element_bytes, tensors.output, [&](auto operation, char* output) {
    for (uint32_t block = 0; schedule.kind == KernelKind::tile && block < schedule.tile.blocks; ++block) {
      emulate_block(schedule.tile, block, tensors.input, output, operation);
    }
    if (schedule.kind != KernelKind::direct) return;
    const auto& layout = schedule.direct.layout;
    const WalkAxis* axes = schedule.direct.axes;
    with_body<decltype(operation)>(layout, [&](auto body) {
      const typename decltype(body)::type kernel(layout, axes, tensors.input, output);
      for (uint32_t block = 0; block < layout.walk.blocks; ++block) {
        for (uint32_t thread = 0; thread < layout.walk.threads; ++thread) kernel.run(block, thread, operation);
      }
    });
  });
}

}  // namespace axisflip::detail
