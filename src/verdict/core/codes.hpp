// Every kind of finding that a verdict can have. Codes are stable, because programs and waivers depend on them.
#pragma once

#include "verdict/core/codes/comparison.hpp"
#include "verdict/core/codes/evidence.hpp"
#include "verdict/core/codes/gpu.hpp"
#include "verdict/core/codes/host.hpp"
#include "verdict/core/codes/job.hpp"
#include "verdict/core/codes/links.hpp"
#include "verdict/core/codes/order.hpp"
#include "verdict/core/codes/run.hpp"
#include "verdict/core/codes/watch.hpp"

namespace gpuvet::verdict {

struct Codes : RunCodes,
               GpuCodes,
               OrderCodes,
               EvidenceCodes,
               LinkCodes,
               HostCodes,
               ComparisonCodes,
               JobCodes,
               WatchCodes {};

/// A rule names its finding as `code.gpu_lost`.
inline constexpr Codes code;

/// Null where there is none.
const FindingKind* find_code(std::string_view name);

}  // namespace gpuvet::verdict
