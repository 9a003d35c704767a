#include "verdict/core/codes.hpp"

#include <algorithm>
#include <map>

namespace gpuvet::verdict {

const FindingKind* find_code(std::string_view name) {
  static const auto all = [] {
    std::map<std::string_view, FindingKind> by_code;
    for (const auto& kind : kinds_in(code)) by_code.emplace(kind.code, kind);
    return by_code;
  }();
  return all.contains(name) ? &all.at(name) : nullptr;
}

}  // namespace gpuvet::verdict
