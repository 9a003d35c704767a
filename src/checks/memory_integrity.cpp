#include <algorithm>

#include "checks/context.hpp"
#include "gpu/pattern.hpp"
#include "model/text.hpp"

namespace gpuvet::checks {
namespace {

/// Takes all usable memory, in pieces that each keep a kernel short and fit around fragmentation.
std::vector<gpu::Buffer> claim_memory(const Context& context) {
  constexpr std::size_t smallest = 16 * gpu::mib;
  std::vector<gpu::Buffer> pieces;
  auto left = context.usable_memory() / smallest * smallest;
  for (auto size = 4 * gpu::gib; size >= smallest && left > 0;) {
    try {
      left -= pieces.emplace_back(gpu::Buffer::device(std::min(size, left))).bytes;
    } catch (const gpu::CudaError& error) {
      if (error.code != cudaErrorMemoryAllocation) throw;
      size /= 2;
    }
    context.progress();
  }
  if (pieces.empty()) throw gpu::CudaError(cudaErrorMemoryAllocation, "claiming memory to test");
  return pieces;
}

void run_memory_integrity(Context& context) {
  const auto& stream = context.stream();
  const gpu::DeviceTally tally(stream);
  const auto free = gpu::free_memory();
  const auto pieces = claim_memory(context);
  std::size_t covered = 0;
  for (const auto& piece : pieces) covered += piece.bytes;

  const auto sweep = [&](gpu::Pattern pattern, auto visit) {
    for (const auto& piece : pieces) {
      visit(piece, pattern);
      pattern.offset_bytes += piece.bytes;
    }
  };
  // All is written before any is read, so that no cache answers, and a write that lands elsewhere shows.
  // A pattern and its complement put every bit in both states.
  for (const gpu::Pattern pattern : {gpu::Pattern{1, 0, false}, {1, 0, true}, {2, 0, false}, {2, 0, true}}) {
    sweep(pattern, [&](gpu::View piece, gpu::Pattern at) { gpu::fill(piece, at, stream); });
    if (context.plant() == Plant::wrong && pattern.seed == 2 && pattern.complement) {
      gpu::flip_bit(pieces[pieces.size() / 2], stream);
    }
    sweep(pattern, [&](gpu::View piece, gpu::Pattern at) { gpu::verify(piece, at, tally.get(), stream); });
    stream.wait();
    context.progress();
  }

  const auto verified = tally.read();
  context.record_count("covered", 100 * static_cast<double>(covered) / static_cast<double>(free)).note =
      byte_size(static_cast<std::int64_t>(covered));
  context.record("errors", static_cast<double>(verified.wrong), verified);
}

}  // namespace

Check memory_integrity() {
  return {{.id = "memory.integrity",
           .summary = "Address-dependent patterns and their complements over nearly all free memory",
           .metrics = {{"covered", "%", Better::neither}, {"errors", "count", Better::neither}}},
          run_memory_integrity};
}

}  // namespace gpuvet::checks
