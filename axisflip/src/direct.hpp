// Which of the direct kernels a plan and an operation take. Launches and the tests' emulation share it.
#pragma once

#include <type_traits>

#include "gather.hpp"
#include "patch.hpp"

namespace axisflip::detail {

/// Calls `use` with the class's std::type_identity.
AXISFLIP_ANY_CALLER
template <class Operation, class Use>
AXISFLIP_INLINE void with_body(const DirectKernel& kernel, Use use) {
  constexpr int size = sizeof(typename Operation::Element), output_size = sizeof(typename Operation::Output);
  if constexpr (size <= 8) {
    if (kernel.kind == Direct::patches) return use(std::type_identity<Patch<Operation>>{});
  }
  if constexpr (constexpr int width = gather_width(size, output_size); width > 1) {
    if (kernel.kind == Direct::words) return use(std::type_identity<Gather<width, Operation>>{});
  }
  if constexpr (constexpr int width = vector_width(size, output_size); width > 1 && !is_move<Operation>) {
    if (kernel.kind == Direct::vectors) return use(std::type_identity<Gather<1, Operation, width>>{});
  }
  use(std::type_identity<Gather<1, Operation>>{});
}

}  // namespace axisflip::detail
