// The copy rate of each NUMA node, counted as STREAM does: bytes read plus bytes written.
#include <fmt/format.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <algorithm>
#include <atomic>
#include <barrier>
#include <cstring>
#include <thread>
#include "base/text.hpp"
#include "checks/harness/context.hpp"
#include "checks/host/words.hpp"
#include "inventory/host/host.hpp"
#include "inventory/host/limits.hpp"
#include "inventory/host/numa.hpp"
#include "os/stopwatch.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace gpuvet::checks {

namespace {

// The source must be several times the node's caches, which have up to 12 MiB a core.
constexpr std::size_t source_per_thread = 24 * gpu::mib, least_source = 160 * gpu::mib, least_per_thread = 4 * gpu::mib;
// Each round copies from this many words further on, so that none can pass on the last one's output.
constexpr std::size_t shift_words = 512;
constexpr unsigned least_rounds = 2, most_rounds = 6;
constexpr double seconds_per_node = 0.35;

/// Stores that pass the cache save the reading of each line before it is written. Which is faster depends on the CPU.
void copy_words(std::span<std::uint64_t> to, const std::uint64_t* from, bool past_the_cache) {
#ifdef __SSE2__
  if (past_the_cache) {
    for (std::size_t at = 0; at < to.size(); at += 8) {
      for (std::size_t word = at; word < at + 8; word += 2)
        _mm_stream_si128(reinterpret_cast<__m128i*>(&to[word]),
                         _mm_load_si128(reinterpret_cast<const __m128i*>(from + word)));
    }
    return _mm_sfence();
  }
#endif
  static_cast<void>(past_the_cache);
  std::memcpy(to.data(), from, to.size_bytes());
}

std::vector<int> allowed_of(const std::string& list) {
  cpu_set_t allowed;
  auto cpus = parse_ranges(list).value_or(std::vector<int>{});
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    std::erase_if(cpus, [&](int cpu) { return cpu >= CPU_SETSIZE || !CPU_ISSET(cpu, &allowed); });
  // More threads than the quota would be stopped in the middle of a round.
  if (const auto quota = inventory::cpu_quota("/"))
    cpus.resize(std::min(cpus.size(), std::max<std::size_t>(1, static_cast<std::size_t>(*quota))));
  return cpus;
}

bool bind_pages(std::span<std::uint64_t> words, int node) {
  constexpr int bits = 8 * sizeof(unsigned long);
  std::vector<unsigned long> mask(node / bits + 2);
  mask[node / bits] = 1UL << (node % bits);
  return syscall(SYS_mbind, words.data(), words.size_bytes(), MPOL_BIND, mask.data(), mask.size() * bits, 0) == 0;
}

class NodeCopy {
 public:
  NodeCopy(const Context& context, std::vector<int> cpus, std::size_t thread_bytes)
      : plant_(context.plant()),
        cpus_(std::move(cpus)),
        words_(thread_bytes / 8),
        memory_(cpus_.size() * (2 * thread_bytes + padding_bytes)) {}

  std::span<std::uint64_t> pages() const { return memory_.words; }

  /// The best round's rate, as STREAM gives it.
  double run() {
    std::vector<std::jthread> threads;
    threads.reserve(cpus_.size());
    for (std::size_t place = 0; place < cpus_.size(); ++place) threads.emplace_back(&NodeCopy::work, this, place);
    threads.clear();
    return (plant_ == Plant::slow ? 0.9 : 1) * gigabytes(2 * 8 * words_ * cpus_.size()) / best_seconds_;
  }
  gpu::Tally tally() const { return {rounds_ * words_ * cpus_.size(), wrong_}; }

 private:
  static constexpr std::size_t padding_bytes = 2 * gpu::mib;

  /// Runs once between two steps, while all threads wait.
  struct Between {
    NodeCopy* copy;
    void operator()() const noexcept { copy->end_step(); }
  };

  void end_step() {
    if (std::exchange(copying_, !copying_)) {
      best_seconds_ = std::min(best_seconds_, step_.seconds());
      ++rounds_;
      done_ = rounds_ == most_rounds || (rounds_ >= least_rounds && whole_.seconds() > seconds_per_node);
    }
    step_ = {};
  }

  void work(std::size_t place) {
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(cpus_[place], &own);
    sched_setaffinity(0, sizeof own, &own);
    const auto part = memory_.words.subspan(place * (2 * words_ + padding_bytes / 8));
    const auto to = part.first(words_);
    const auto from = part.subspan(words_, words_ + padding_bytes / 8);
    fill_words(from, place * words_);
    // Touches each page, so that no round pays for a fault.
    for (std::size_t at = 0; at < to.size(); at += shift_words) to[at] = 0;
    for (std::size_t round = 0; !done_; ++round) {
      meeting_.arrive_and_wait();
      copy_words(to, &from[round * shift_words], round % 2 == 0);
      meeting_.arrive_and_wait();
      if (plant_ == Plant::wrong && place == 0 && round == 0) to[words_ / 2] ^= 1U;
      wrong_ += wrong_words(to, place * words_ + round * shift_words);
    }
  }

  Plant plant_;
  std::vector<int> cpus_;
  std::size_t words_;
  HostWords memory_;
  std::barrier<Between> meeting_{std::ssize(cpus_), Between{this}};
  os::Stopwatch whole_, step_;
  bool copying_ = false, done_ = false;
  unsigned rounds_ = 0;
  double best_seconds_ = 1e9;
  std::atomic<std::uint64_t> wrong_ = 0;
};

void measure_node(Context& context, const NumaNode& node) {
  const auto cpus = allowed_of(node.cpus);
  if (cpus.empty() || node.memory_bytes.value_or(1) == 0) return;
  const Params params{{"part", fmt::format("node{}", node.node)}};
  const auto wanted = std::max(source_per_thread, least_source / cpus.size());
  const auto room = static_cast<std::size_t>(inventory::available_host_memory("/").value_or(0)) / 4 / cpus.size();
  const auto thread_bytes = std::min(wanted, room) / (2 * gpu::mib) * (2 * gpu::mib);
  if (thread_bytes < std::max(least_per_thread, wanted / 2))
    return context.record_unknown("copy", {Absence::not_read, "too little free memory"}, params);

  // Without a binding, which containers often forbid, pages come from another node once this one has no free ones.
  NodeCopy copy(context, cpus, thread_bytes);
  const auto needed = static_cast<std::int64_t>(copy.pages().size_bytes());
  const auto free = inventory::numa_memory("/", node.node, "MemFree").value_or(2 * needed);
  const bool bound = free + inventory::page_cache_bytes("/", node.node).value_or(0) / 2 >= 2 * needed &&
                     bind_pages(copy.pages(), node.node);
  if (!bound && free < 2 * needed && inventory::present("/sys/devices/system/node/node1"))
    return context.record_unknown("copy", {Absence::not_read, "too little of this node's memory is free"}, params);
  const double rate = copy.run();
  context.record("copy", rate, copy.tally(), params).note =
      byte_size(static_cast<std::int64_t>(thread_bytes)) + " for each thread";
  context.record_count("threads", static_cast<double>(cpus.size()), params);
}

void run_host_memory(Context& context) {
  // Its threads run on this machine, whatever --sysroot says.
  Host host;
  inventory::read_processors("/", host);
  for (const auto& node : host.numa.value_or({})) {
    measure_node(context, node);
    context.progress();
  }
  auto& metrics = context.result().metrics;
  if (std::ranges::none_of(metrics, [](const Metric& metric) { return metric.value.known(); }))
    throw Skip(metrics.empty() ? "the kernel shows no NUMA node that this process may use"
                               : std::exchange(metrics, {}).front().value.why().detail);
}

}  // namespace

Check host_memory() {
  return {{.id = "host.memory",
           .summary = "The copy rate of each NUMA node, on threads that are pinned there",
           .level = Level::standard,
           .scope = Scope::node,
           .metrics = {{"copy", "GB/s"}, {"threads", "count", Better::neither}}},
          run_host_memory};
}

}  // namespace gpuvet::checks
