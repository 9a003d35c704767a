#include "checks/burn/loads.hpp"

#include <algorithm>

#include "checks/harness/claim_memory.hpp"
#include "gpu/pattern.hpp"

namespace gpuvet::checks {

Load::Batch Load::run(double seconds, bool flip_bit) {
  const int steps = static_cast<int>(std::clamp(seconds / step_seconds_, 1.0, 200.0));
  const gpu::Marker start;
  const gpu::Marker stop;
  Batch batch{};
  start.record(stream_);
  ShortQueue queue(context_);
  for (int step = 0; step < steps; ++step) {
    batch.amount += queue_step(flip_bit && step == 0);
    queue.end_step();
  }
  stop.record(stream_);
  stream_.wait();
  batch.seconds = stop.seconds_since(start);
  // Steps differ in size, so the estimate falls only slowly.
  step_seconds_ = std::max(batch.seconds / steps, batches_++ == 0 ? 0 : step_seconds_ / 2);
  return batch;
}

GemmLoad::GemmLoad(const Context& context, Product product)
    : Load(context), product_(std::move(product)), first_(gpu::Buffer::device(product_.problem.c.bytes)) {
  gpu::poison(product_.problem.c, stream_);
  product_.run();
  product_.problem.verify(tally_.get(), stream_);
  gpu::copy(first_, product_.problem.c, stream_);
}

double GemmLoad::queue_step(bool flip_bit) {
  gpu::poison(product_.problem.c, stream_);
  product_.run();
  if (flip_bit) gpu::flip_bit(product_.problem.c, stream_);
  gpu::compare(product_.problem.c, first_, tally_.get(), stream_);
  return product_.teraflop;
}

MemoryLoad::MemoryLoad(const Context& context, std::vector<gpu::Buffer> pieces)
    : Load(context), pieces_(std::move(pieces)) {
  ShortQueue queue(context);
  for (const auto& piece : pieces_) {
    gpu::fill(piece, pattern_of(steps_++), stream_);
    queue.end_step();
  }
}

/// Every second visit to a piece writes the complement of the one before.
gpu::Pattern MemoryLoad::pattern_of(std::uint64_t step) const {
  const auto visit = step / pieces_.size();
  return {
      .seed = visit / 2, .offset_bytes = step % pieces_.size() * pieces_.front().bytes, .complement = visit % 2 == 1};
}

double MemoryLoad::queue_step(bool flip_bit) {
  const auto& piece = pieces_[steps_ % pieces_.size()];
  if (flip_bit) gpu::flip_bit(piece, stream_);
  gpu::verify(piece, pattern_of(steps_ - pieces_.size()), tally_.get(), stream_);
  gpu::fill(piece, pattern_of(steps_++), stream_);
  return gigabytes(2 * piece.bytes);
}

}  // namespace gpuvet::checks
