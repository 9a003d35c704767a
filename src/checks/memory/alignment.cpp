#include "checks/memory/alignment.hpp"

#include "checks/harness/context.hpp"
#include "gpu/pattern.hpp"

namespace gpuvet::checks {
namespace {

void run_memory_alignment(Context& context) {
  const auto& stream = context.stream();
  const auto bytes = context.buffer_bytes(768 * gpu::mib, 2) / 96 * 96;  // whole structs of every size
  const auto from = gpu::Buffer::device(bytes);
  const auto to = gpu::Buffer::device(bytes);
  const gpu::Pattern pattern{.seed = 500};
  gpu::fill(from, pattern, stream);
  const auto measure = [&](const char* name, int size, ElementKind kind) {
    const auto timing = context.measure({.prepare = [&](unsigned) { gpu::poison(to, stream); },
                                         .work = [&](gpu::Tally*) { copy_elements(kind, to, from, stream); },
                                         .verify = [&](gpu::Tally* tally) { gpu::verify(to, pattern, tally, stream); },
                                         .output = to});
    context.record_rate(name, gigabytes(2 * bytes) * size / kind.bytes, timing,
                        {{"element_bytes", std::int64_t{size}}});
  };
  for (const int size : {1, 2, 4, 8}) measure("aligned", size, {size, size});
  measure("aligned", 12, {16, 16});  // alignment pads it, and the padding does not count
  for (const int size : {16, 32}) measure("aligned", size, {size, 16});
  for (const int size : {4, 8, 12, 16, 32}) measure("unaligned", size, {size, size == 4 ? 1 : 4});
}

}  // namespace

Check memory_alignment() {
  return {{.id = "memory.alignment",
           .summary = "Copy rates of elements and structs of 1 to 32 bytes, aligned and not",
           .level = Level::standard,
           .metrics = {{"aligned", "GB/s"}, {"unaligned", "GB/s"}}},
          run_memory_alignment};
}

}  // namespace gpuvet::checks
