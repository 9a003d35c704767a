// Which of the direct kernels a layout and an operation take. Launches and the tests' emulation share it.
#pragma once

#include <type_traits>

#include "gather.hpp"
#include "patch.hpp"

namespace axisflip::detail {

/// Calls `use` with the class's std::type_identity. The planner gives words and patches only to common operations.
AXISFLIP_ANY_CALLER
template <class Operation, class Use>
AXISFLIP_INLINE void with_body(const DirectLayout& layout, Use use) {
  constexpr int size = sizeof(typename Operation::Element);
  if constexpr (Operation::is_common && size <= 8) {
    if (layout.kind == Direct::patches) return use(std::type_identity<Patch<Operation>>{});
  }
  if constexpr (Operation::is_common && size <= 4) {
    constexpr int width = gather_width(size, Operation::output_bytes);
    if (layout.kind == Direct::words) return use(std::type_identity<Gather<width, Operation>>{});
  }
  use(std::type_identity<Gather<1, Operation>>{});
}

}  // namespace axisflip::detail
