#include "transpose/measure.hpp"

#include <algorithm>
#include <axisflip.hpp>
#include <functional>
#include <thread>

#include "base/statistics.hpp"
#include "gpu/clock.hpp"
#include "gpu/pattern.hpp"
#include "gpu/permutation.hpp"
#include "inventory/host/limits.hpp"
#include "os/parallel.hpp"
#include "os/stopwatch.hpp"

namespace gpuvet::transpose {
namespace {

using Work = std::function<void()>;

struct Measured {
  std::uint64_t wrong = 0;
  double first_call_seconds = 0, seconds = 0, copy_seconds = 0;
};

/// The case in NumPy's order.
axisflip::Layout layout_of(const Case& shape, std::size_t element_bytes) {
  axisflip::Layout layout{{shape.extents.rbegin(), shape.extents.rend()},
                          {shape.permutation.rbegin(), shape.permutation.rend()},
                          AXISFLIP_BITS,
                          element_bytes};
  for (auto& axis : layout.axes) axis = static_cast<int>(layout.axes.size()) - 1 - axis;
  return layout;
}

double wall_seconds(const Work& work) {
  const os::Stopwatch clock;
  work();
  return clock.seconds();
}

/// The median of three rounds, each of as many calls as it takes for the clock's own time not to matter.
double typical_seconds(const Work& work) {
  constexpr double least_seconds = 1e-3;
  int calls = 1;
  const auto round = [&] {
    return wall_seconds([&] {
      for (int call = 0; call < calls; ++call) work();
    });
  };
  double first = round();
  while (first < least_seconds) {
    calls *= 4;
    first = round();
  }
  return median({first, round(), round()}) / calls;
}

/// A short spin holds the stream while the host queues, so that the host's time is not counted.
double queued_seconds(const gpu::Stream& stream, const Work& work) {
  constexpr int calls = 5;
  const gpu::Marker start;
  const gpu::Marker stop;
  gpu::spin(calls * 60e-6, stream);
  work();
  start.record(stream);
  for (int call = 0; call < calls; ++call) work();
  stop.record(stream);
  stream.wait();
  return stop.seconds_since(start) / calls;
}

Measured measure_on_gpu(const gpu::Permutation& reference, const axisflip::Layout& layout, std::size_t bytes,
                        bool plant_wrong) {
  const gpu::Stream stream;
  const auto input = gpu::Buffer::device(bytes);
  const auto output = gpu::Buffer::device(bytes);
  const auto permute = [&] {
    axisflip::check(axisflip_permute(layout.problem().rank, layout.shape.data(), layout.axes.data(),
                                     layout.element_bytes, input.data, output.data, stream));
  };
  Measured measured;
  reference.fill_on_gpu(input.data, stream);
  gpu::copy(output, input, stream);  // loads the copy's kernel before anything spins
  stream.wait();
  measured.first_call_seconds = wall_seconds([&] {
    permute();
    stream.wait();
  });
  measured.copy_seconds = queued_seconds(stream, [&] { gpu::copy(output, input, stream); });
  gpu::poison(output, stream);
  measured.seconds = queued_seconds(stream, permute);

  const gpu::DeviceTally tally(stream);
  if (plant_wrong && bytes > 0) gpu::flip_bit(output, stream);
  reference.verify_on_gpu(output.data, tally.get(), stream);
  const auto verified = tally.read();
  measured.wrong = verified.wrong + (bytes / layout.element_bytes - verified.checked);
  return measured;
}

void copy_on_all_cpus(const std::vector<unsigned char>& input, std::vector<unsigned char>& output) {
  constexpr std::size_t bytes_worth_a_thread = 512U << 10U;
  // Asking reads a file, which takes longer than a small copy.
  static const std::size_t cpus = std::max(1U, std::thread::hardware_concurrency());
  const auto parts = std::min(input.size() / bytes_worth_a_thread, cpus);
  if (parts <= 1) return static_cast<void>(std::ranges::copy(input, output.begin()));
  os::for_each_parallel(parts, parts, [&](std::size_t part) {
    const auto first = input.size() * part / parts;
    std::copy_n(input.data() + first, input.size() * (part + 1) / parts - first, output.data() + first);
  });
}

Measured measure_on_host(const gpu::Permutation& reference, const axisflip::Layout& layout, std::size_t bytes,
                         bool plant_wrong) {
  // The kernel would grant more than it has, and then kill someone.
  if (2.2 * static_cast<double>(bytes) > static_cast<double>(inventory::available_host_memory("/").value_or(INT64_MAX)))
    throw std::bad_alloc();
  std::vector<unsigned char> input(bytes);
  std::vector<unsigned char> output(bytes);
  const auto permute = [&] {
    axisflip::check(axisflip_permute_host(layout.problem().rank, layout.shape.data(), layout.axes.data(),
                                          layout.element_bytes, input.data(), output.data(), 0));
  };
  Measured measured;
  reference.fill_on_host(input.data());
  measured.first_call_seconds = wall_seconds(permute);
  measured.copy_seconds = typical_seconds([&] { copy_on_all_cpus(input, output); });
  std::ranges::fill(output, 0xff);
  measured.seconds = typical_seconds(permute);
  if (plant_wrong && bytes > 0) output[bytes / 2] ^= 1U;
  measured.wrong = reference.count_wrong_on_host(output.data());
  return measured;
}

Outcome measure_or_throw(const Case& shape, const Settings& settings) {
  const auto layout = layout_of(shape, settings.element_bytes);
  const axisflip::Plan plan(layout);  // refuses a size that overflows
  std::size_t bytes = settings.element_bytes;
  for (const auto extent : shape.extents) bytes *= static_cast<std::size_t>(extent);
  const gpu::Permutation reference(shape.extents, shape.permutation, settings.element_bytes);
  const auto measured =
      (settings.on_gpu ? measure_on_gpu : measure_on_host)(reference, layout, bytes, settings.plant_wrong);

  Outcome outcome{shape.extents,
                  shape.permutation,
                  shape.line,
                  measured.wrong == 0,
                  static_cast<std::int64_t>(measured.wrong),
                  static_cast<std::int64_t>(bytes),
                  measured.seconds};
  outcome.first_call_seconds = measured.first_call_seconds;
  outcome.gb_per_s = outcome.copy_share = Unknown{Absence::not_supported, "there is nothing to move"};
  if (bytes > 0 && measured.seconds > 0) {
    outcome.gb_per_s = 2e-9 * static_cast<double>(bytes) / measured.seconds;
    outcome.copy_share = measured.copy_seconds / measured.seconds;
  }
  if (settings.on_gpu) {
    outcome.predicted_seconds = plan.predict_seconds();
    outcome.plan = plan.describe();
  }
  return outcome;
}

}  // namespace

Outcome measure_case(const Case& shape, const Settings& settings) {
  const Unknown why{Absence::not_read, "too large for memory"};
  const auto too_large = [&] {
    return Outcome{shape.extents, shape.permutation, shape.line, why, why, why, why, why, why, why};
  };
  try {
    return measure_or_throw(shape, settings);
  } catch (const axisflip::Error& error) {
    if (error.status != AXISFLIP_TOO_LARGE) throw;
    return too_large();
  } catch (const gpu::CudaError& error) {
    if (error.code != cudaErrorMemoryAllocation) throw;
    return too_large();
  } catch (const std::bad_alloc&) {
    return too_large();
  }
}

}  // namespace gpuvet::transpose
