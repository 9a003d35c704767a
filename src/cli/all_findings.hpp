// Every kind of finding that any command can give.
#pragma once

#include <vector>

#include "doctor/codes.hpp"
#include "verdict/core/codes.hpp"

namespace gpuvet::cli {

/// Those of the verdict, then those of the doctor.
inline std::vector<FindingKind> all_findings() {
  auto all = kinds_in(verdict::code);
  for (const auto& kind : kinds_in(doctor::code)) all.push_back(kind);
  return all;
}

}  // namespace gpuvet::cli
