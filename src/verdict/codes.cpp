#include "verdict/codes.hpp"

#include <algorithm>

namespace gpuvet::verdict {

const FindingKind* find_code(std::string_view name) {
  static const auto all = kinds_in(code);
  const auto found = std::ranges::find(all, name, &FindingKind::code);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace gpuvet::verdict
