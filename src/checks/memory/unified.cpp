// A round trip: the CPU fills A and B, the GPU multiplies them, and the CPU reads C. The schemes differ in where the
// matrices live, and in what moves them.
#include "checks/memory/unified.hpp"

#include <array>
#include <cstring>
#include <map>
#include <random>

#include "checks/harness/context.hpp"
#include "gpu/pattern.hpp"
#include "os/trace.hpp"

namespace gpuvet::checks {
namespace {

enum class Home { managed, pinned, pageable };
enum class Mover { none, prefetch, copy };

struct Scheme {
  const char* name;
  Home home;
  Mover mover;
  /// The host waits after each step, not only at the end.
  bool synchronous;
};

constexpr auto schemes = std::to_array<Scheme>({
    {"prefetch_sync", Home::managed, Mover::prefetch, true},
    {"prefetch_async", Home::managed, Mover::prefetch, false},
    {"faults", Home::managed, Mover::none, true},
    {"zero_copy", Home::pinned, Mover::none, true},
    {"pageable_sync", Home::pageable, Mover::copy, true},
    {"pageable_async", Home::pageable, Mover::copy, false},
    {"pinned_sync", Home::pinned, Mover::copy, true},
    {"pinned_async", Home::pinned, Mover::copy, false},
});

/// Small whole numbers, so that C is exact. A has 13 different rows and B 11 different columns, so that it is cheap.
struct ExactGemm {
  ExactGemm(unsigned size, unsigned seed) : a(size * size), b(size * size), c(size * size) {
    constexpr unsigned rows = 13;
    constexpr unsigned columns = 11;
    std::minstd_rand random(seed);
    const auto digit = [&] { return static_cast<float>(1 + random() % 15); };
    for (unsigned at = 0; at < a.size(); ++at) a[at] = at < rows * size ? digit() : a[at - rows * size];
    float sums[rows][columns] = {};
    for (unsigned k = 0; k < size; ++k) {
      float* line = &b[k * size];
      for (unsigned column = 0; column < size; ++column)
        line[column] = column < columns ? digit() : line[column - columns];
      for (unsigned cell = 0; cell < rows * columns; ++cell)
        sums[cell / columns][cell % columns] += a[cell / columns * size + k] * line[cell % columns];
    }
    for (unsigned row = 0; row < size; ++row) {
      for (unsigned column = 0; column < size; ++column) c[row * size + column] = sums[row % rows][column % columns];
    }
  }
  std::vector<float> a, b, c;
};

constexpr unsigned smallest_matrix_size = 32;
/// Three matrices are managed, 48 MiB at most. More managed memory than is free can hang a GPU.
constexpr std::size_t largest_matrix_bytes = 16 * gpu::mib;

std::size_t matrix_bytes(unsigned size) { return sizeof(float) * size * size; }

/// Rounds take turns with two GEMMs, so that what the last one left cannot pass.
using GemmPair = std::array<ExactGemm, 2>;
using GemmsBySize = std::map<unsigned, GemmPair>;

std::shared_ptr<void> make_exact_gemms(const Command&) {
  const os::TraceSpan span("making the matrices of memory.unified");
  auto gemms = std::make_shared<GemmsBySize>();
  for (unsigned size = smallest_matrix_size; matrix_bytes(size) <= largest_matrix_bytes; size *= 2)
    gemms->emplace(size, GemmPair{ExactGemm(size, 1), ExactGemm(size, 2)});
  return gemms;
}

void prefetch(gpu::View view, bool to_device, cudaStream_t stream) {
#if CUDART_VERSION >= 13000
  const cudaMemLocation place{to_device ? cudaMemLocationTypeDevice : cudaMemLocationTypeHost, 0};
  gpu::check(cudaMemPrefetchAsync(view.data, view.bytes, place, 0, stream), "prefetching");
#else
  gpu::check(cudaMemPrefetchAsync(view.data, view.bytes, to_device ? 0 : cudaCpuDeviceId, stream), "prefetching");
#endif
}

class RoundTrips {
 public:
  RoundTrips(const Context& context, GemmPair& gemms, unsigned size)
      : context_(context), stream_(context.stream()), size_(size), bytes_(matrix_bytes(size)), gemms_(gemms) {
    for (const unsigned turn : {0, 1}) gpu::copy(expected(turn), gpu::view_of(gemms[turn].c), stream_);
  }

  /// A scheme that only waits less than the one before it takes over its matrices, which need no second warm-up.
  gpu::Timing time(const Scheme& scheme) {
    const bool is_warm = last_ != nullptr && last_->home == scheme.home && last_->mover == scheme.mover;
    if (!is_warm) place_matrices(scheme.home);
    last_ = &scheme;
    const auto read = pinned_.part(3 * bytes_, bytes_);
    const gpu::Steps steps{.prepare =
                               [&](unsigned) {
                                 turn_ = 1 - turn_;
                                 gpu::poison(device_, stream_);
                                 stream_.wait();
                               },
                           .work =
                               [&](gpu::Tally*) {
                                 std::memcpy(home_[0].data, gemms_[turn_].a.data(), bytes_);
                                 std::memcpy(home_[1].data, gemms_[turn_].b.data(), bytes_);
                                 multiply(scheme, home_);
                                 std::memcpy(read.data, home_[2].data, bytes_);
                               },
                           .verify = [&](gpu::Tally* tally) { gpu::compare(read, expected(turn_), tally, stream_); },
                           .output = read};
    return is_warm ? context_.measure_warm(steps, 3) : context_.measure(steps, 3);
  }

 private:
  void place_matrices(Home home) {
    const auto own = [&] {
      return home == Home::managed ? gpu::Buffer::managed(bytes_) : gpu::Buffer::pageable(bytes_);
    };
    owners_.clear();
    for (std::size_t matrix = 0; matrix < 3; ++matrix)
      home_[matrix] = home == Home::pinned ? pinned_.part(matrix * bytes_, bytes_) : owners_.emplace_back(own());
  }

  gpu::View expected(unsigned turn) const { return expected_.part(turn * bytes_, bytes_); }

  void multiply(const Scheme& scheme, const std::array<gpu::View, 3>& home) const {
    const auto on_gpu = [&](std::size_t matrix) {
      return scheme.mover == Mover::copy ? device_.part(matrix * bytes_, bytes_) : home[matrix];
    };
    const auto pause = [&] {
      if (scheme.synchronous) stream_.wait();
    };
    for (std::size_t matrix = 0; matrix < 3; ++matrix) {
      if (scheme.mover == Mover::prefetch) prefetch(home[matrix], true, stream_);
      if (scheme.mover == Mover::copy && matrix < 2) gpu::copy(on_gpu(matrix), home[matrix], stream_);
      pause();
    }
    multiply_small(on_gpu(0), on_gpu(1), on_gpu(2), size_, stream_);
    pause();
    if (scheme.mover == Mover::copy) gpu::copy(home[2], on_gpu(2), stream_);
    // A and B come back too, or the next fill would fault on them.
    if (scheme.mover == Mover::prefetch)
      for (const auto& matrix : home) prefetch(matrix, false, stream_);
    stream_.wait();
  }

  const Context& context_;
  const gpu::Stream& stream_;
  unsigned size_;
  std::size_t bytes_;
  const GemmPair& gemms_;
  gpu::Buffer expected_ = gpu::Buffer::device(2 * bytes_);
  gpu::Buffer pinned_ = gpu::Buffer::pinned(4 * bytes_), device_ = gpu::Buffer::device(3 * bytes_);
  /// The scheme that ran last, its matrices A, B and C, and which of the two GEMMs they hold.
  const Scheme* last_ = nullptr;
  std::vector<gpu::Buffer> owners_;
  std::array<gpu::View, 3> home_;
  unsigned turn_ = 0;
};

/// Windows, WSL and Jetson cannot prefetch, and a virtual GPU may have no managed memory.
bool can_run(const Scheme& scheme) {
  if (scheme.home != Home::managed) return true;
  return gpu::attribute(scheme.mover == Mover::prefetch ? cudaDevAttrConcurrentManagedAccess
                                                        : cudaDevAttrManagedMemory) != 0;
}

void run_memory_unified(Context& context) {
  const auto most_bytes = context.buffer_bytes(largest_matrix_bytes, 10);
  const auto gemms = context.prepared<GemmsBySize>(make_exact_gemms);
  for (unsigned size = smallest_matrix_size; matrix_bytes(size) <= most_bytes; size *= 2) {
    RoundTrips trips(context, gemms->at(size), size);
    const Params params{{"bytes", static_cast<std::int64_t>(matrix_bytes(size))}};
    for (const auto& scheme : schemes) {
      if (can_run(scheme)) {
        const auto timing = trips.time(scheme);
        context.record(scheme.name, 1e6 * timing.host_seconds, timing.tally, params);
      } else {
        context.record_unknown(scheme.name, {Absence::not_supported, "this platform's managed memory lacks it"},
                               params);
      }
    }
  }
}

}  // namespace

Check memory_unified() {
  CheckSpec spec{
      .id = "memory.unified",
      .summary = "A round trip from CPU to GPU and back, in eight schemes of managed, mapped and copied memory",
      .level = Level::standard};
  for (const auto& scheme : schemes) spec.metrics.push_back({scheme.name, "us", Better::lower});
  return {.spec = spec, .run = run_memory_unified, .prepare = make_exact_gemms};
}

}  // namespace gpuvet::checks
