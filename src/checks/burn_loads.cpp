#include "checks/burn_loads.hpp"

#include <algorithm>

#include "gpu/pattern.hpp"

namespace gpuvet::checks {

Load::Batch Load::run(double seconds, bool flip_bit) {
  const int steps = static_cast<int>(std::clamp(seconds / step_seconds_, 1.0, 200.0));
  const gpu::Marker start;
  const gpu::Marker stop;
  Batch batch{};
  start.record(stream_);
  for (int step = 0; step < steps; ++step) batch.amount += queue_step(flip_bit && step == 0);
  stop.record(stream_);
  stream_.wait();
  batch.seconds = stop.seconds_since(start);
  step_seconds_ = batch.seconds / steps;
  return batch;
}

GemmLoad::GemmLoad(const gpu::Stream& stream, const CublasLt& blas, GemmType type, unsigned size)
    : Load(stream), problem_(type, size, stream), gemm_(blas, problem_), first_(gpu::Buffer::device(problem_.c.bytes)) {
  gpu::poison(problem_.c, stream);
  gemm_.run(stream);
  problem_.verify(tally_.get(), stream);
  gpu::copy(first_, problem_.c, stream);
}

double GemmLoad::queue_step(bool flip_bit) {
  gpu::poison(problem_.c, stream_);
  gemm_.run(stream_);
  if (flip_bit) gpu::flip_bit(problem_.c, stream_);
  gpu::compare(problem_.c, first_, tally_.get(), stream_);
  return problem_.teraflop();
}

double MemoryLoad::queue_step(bool flip_bit) {
  const gpu::Pattern pattern{.seed = steps_ / 2, .complement = steps_ % 2 == 1};
  ++steps_;
  gpu::fill(buffer_, pattern, stream_);
  if (flip_bit) gpu::flip_bit(buffer_, stream_);
  gpu::verify(buffer_, pattern, tally_.get(), stream_);
  return gigabytes(2 * buffer_.bytes);
}

}  // namespace gpuvet::checks
