#include "checks/memory/integrity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "base/text.hpp"
#include "checks/harness/claim_memory.hpp"
#include "gpu/pattern.hpp"

namespace gpuvet::checks {
namespace {

using Pieces = std::vector<gpu::Buffer>;

void plant_flip(const Context& context, const Pieces& pieces) {
  if (context.plant() == Plant::wrong) gpu::flip_bit(pieces[pieces.size() / 2], context.stream());
}

/// All is written before any is read, so that no cache answers, and a write that lands elsewhere shows.
/// A pattern and its complement put every bit in both states.
void test_seeded(const Context& context, const Pieces& pieces, std::uint64_t first_seed, gpu::Tally* tally) {
  const auto& stream = context.stream();
  ShortQueue queue(context);
  for (unsigned pass = 0; pass < 4; ++pass) {
    const auto sweep = [&](auto visit) {
      gpu::Pattern pattern{.seed = first_seed + pass / 2, .complement = pass % 2 == 1};
      for (const auto& piece : pieces) {
        visit(piece, pattern);
        queue.end_step();
        pattern.offset_bytes += piece.bytes;
      }
    };
    sweep([&](gpu::View piece, gpu::Pattern at) { gpu::fill(piece, at, stream); });
    if (pass == 3) plant_flip(context, pieces);
    sweep([&](gpu::View piece, gpu::Pattern at) { gpu::verify(piece, at, tally, stream); });
    stream.wait();
    context.progress();
  }
}

/// Each pass checks one pattern and writes the next, upwards and downwards by turns.
void test_march(const Context& context, const Pieces& pieces, const std::vector<MarchPattern>& patterns,
                gpu::Tally* tally) {
  ShortQueue queue(context);
  for (std::size_t pass = 0; pass <= patterns.size(); ++pass) {
    MarchStep step{.checks = pass > 0, .writes = pass < patterns.size(), .downwards = pass % 2 == 0};
    if (step.checks) step.expected = patterns[pass - 1];
    if (step.writes) step.next = patterns[pass];
    if (pass == 2) plant_flip(context, pieces);
    for (std::size_t place = 0; place < pieces.size(); ++place) {
      march(pieces[step.downwards ? pieces.size() - 1 - place : place], step, tally, context.stream());
      queue.end_step();
    }
    context.stream().wait();
    context.progress();
  }
}

std::vector<MarchPattern> moving_inversions() {
  std::vector<MarchPattern> patterns;
  for (const std::uint64_t word : {0ULL, 0x5555555555555555ULL})
    patterns.insert(patterns.end(), {{word}, {~word}, {word}});
  return patterns;
}

/// A lone one, then a lone zero, in each place of every byte.
std::vector<MarchPattern> walking_bits() {
  std::vector<MarchPattern> patterns;
  for (const std::uint64_t mask : {0ULL, ~0ULL}) {
    for (unsigned bit = 0; bit < 8; ++bit) patterns.push_back({(0x0101010101010101ULL << bit) ^ mask, true});
  }
  return patterns;
}

void run_memory_integrity(Context& context) {
  const gpu::DeviceTally tally(context.stream());
  const auto free = context.free_memory();
  context.prepare_later_checks();
  const auto pieces = claim_memory(context);
  std::size_t covered = 0;
  for (const auto& piece : pieces) covered += piece.bytes;

  std::string methods = "address patterns";
  test_seeded(context, pieces, 1, tally.get());
  if (context.is_standard()) {
    const auto seed = 3 + std::random_device()() % 1'000'000;
    test_march(context, pieces, moving_inversions(), tally.get());
    test_march(context, pieces, walking_bits(), tally.get());
    test_seeded(context, pieces, seed, tally.get());
    methods += ", moving inversions, walking bits, random patterns from seed " + std::to_string(seed);
  }

  const auto verified = tally.read();
  context.record_count("covered", 100 * static_cast<double>(covered) / static_cast<double>(free)).note =
      fmt::format("{}, or {:.0f}% of all memory", byte_size(static_cast<std::int64_t>(covered)),
                  100 * static_cast<double>(covered) / static_cast<double>(context.cuda().global_memory_bytes));
  context.record("errors", static_cast<double>(verified.wrong), verified).note = methods;
}

}  // namespace

Check memory_integrity() {
  return {{.id = "memory.integrity",
           .summary = "Patterns over nearly all free memory; the standard level adds moving inversions, walking bits "
                      "and random ones",
           .metrics = {{"covered", "%", Better::neither}, {"errors", "count", Better::neither}}},
          run_memory_integrity};
}

}  // namespace gpuvet::checks
