// Chains of multiply-adds whose exact results the host can work out.
//
// Floats follow x -> x * x + c, which is chaotic and bounded: it fills the mantissa, and one wrong bit anywhere changes
// the end. Integers follow x -> x * a + b, a bijection. Thread t's chain k starts at seed (t + k) mod 29, so the host
// follows only 29 chains, however many threads there are.
#pragma once

#include <cstdint>
#include <vector>

namespace gpuvet::checks {

enum class ChainType { fp64, fp32, fp16, int32 };

constexpr unsigned chain_seeds = 29;
/// Independent chains hide the pipeline's latency.
constexpr unsigned chains_per_thread = 8;
/// A count of steps is a multiple of this, which makes the loop's own instructions under 1% of all.
constexpr unsigned chain_unroll = 64;

/// The checksum that thread t must reach, at index t mod 29.
std::vector<std::uint64_t> expected_checksums(ChainType type, unsigned steps);

}  // namespace gpuvet::checks
