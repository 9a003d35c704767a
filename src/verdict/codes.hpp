// Every finding that gpuvet can raise. Codes are stable: programs and waivers depend on them.
#pragma once

#include <span>
#include <string_view>

#include "model/finding.hpp"
#include "model/report.hpp"

namespace gpuvet::verdict {

std::span<const FindingKind> codes();
/// Null where there is none.
const FindingKind* find_code(std::string_view code);

}  // namespace gpuvet::verdict
