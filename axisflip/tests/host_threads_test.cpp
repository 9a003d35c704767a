// The CPU's threads: how many a call uses, whose they are, and what survives a fork.
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <axisflip.hpp>
#include <cfenv>
#include <climits>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <numeric>
#include <set>
#include <thread>

#include "fenced.hpp"
#include "formats.hpp"
#include "host/cpu_limit.hpp"
#include "host/execute.hpp"
#include "host/parallel.hpp"
#include "host_targets.hpp"

namespace axisflip::test {
namespace {

using namespace detail;

namespace host = detail::host;

bool transposes_correctly(int threads, int64_t side = 700) {
  std::vector<int> input(side * side);
  std::vector<int> output(input.size());
  std::iota(input.begin(), input.end(), 0);
  permute_host({side, side}, {1, 0}, input.data(), output.data(), threads);
  for (int64_t at = 0; at < side * side; ++at) {
    if (output[at] != input[at % side * side + at / side]) return false;
  }
  return true;
}

/// Calls `probe` on each of `threads` threads. Each waits for all the others, so none can take another's part.
template <class Probe>
void on_each_thread(int threads, Probe probe) {
  std::atomic<int> arrived = 0;
  host::parallel_for(threads, threads, [&](int worker, int64_t, int64_t) {
    probe(worker);
    for (++arrived; arrived < threads;) std::this_thread::yield();
  });
}

/// Runs its tasks in reverse order on the calling thread.
struct CountingPool {
  int tasks = 0;
  const axisflip_thread_pool pool{[](void*) { return 3; },
                                  [](void* self, int count, void (*task)(void*, int), void* job) {
                                    static_cast<CountingPool*>(self)->tasks += count;
                                    while (count-- > 0) task(job, count);
                                  },
                                  this};

  CountingPool() { set_thread_pool(&pool); }
  ~CountingPool() { axisflip_set_thread_pool(nullptr); }
};

TEST(HostThreads, ALoopIsCoveredOnceByAnyNumberOfThreads) {
  for (int round = 0; round < 300; ++round) {
    const int threads = 1 + round % 9;
    std::vector<int> visits(round * 7 % 500);
    std::vector<std::atomic<int>> running(threads);
    host::parallel_for(std::ssize(visits), threads, [&](int worker, int64_t first, int64_t last) {
      EXPECT_EQ(++running.at(worker), 1);
      for (int64_t at = first; at < last; ++at) ++visits[at];
      --running[worker];
    });
    ASSERT_EQ(visits, std::vector<int>(visits.size(), 1)) << round;
    // Long enough for the helpers to go to sleep.
    if (round % 20 == 0) usleep(2000);
  }
}

TEST(HostThreads, TilesThatFollowTheOutputForACallersPoolAreRight) {
  const CountingPool pool;
  for (unsigned seed = 0; seed < 300; ++seed) {
    const Trial trial(seed, 60'000);
    const auto problem = make_problem(trial.layout.problem());
    const Fenced input(trial.input, seed % 4 < 2);
    const Fenced output(trial.output, seed % 3 == 0);
    const auto tensors = locate(problem, input.origin, output.origin, problem.element_bytes);
    host::execute(problem, trial.scaling(), tensors.input, tensors.output, {.bytes_worth_a_thread = 4096});
    ASSERT_TRUE(output.holds(trial.expected)) << "seed " << seed;
  }
  EXPECT_GT(pool.tasks, 0);
}

TEST(HostThreads, ThreadsAreKeptBetweenCalls) {
  std::vector<long> ids(4);
  std::set<long> all;
  for (int call = 0; call < 30; ++call) {
    on_each_thread(4, [&](int worker) { ids[worker] = syscall(SYS_gettid); });
    all.insert(ids.begin(), ids.end());
    usleep(2000);
  }
  for (const long id : all) EXPECT_TRUE(std::filesystem::exists("/proc/self/task/" + std::to_string(id)));
  EXPECT_GE(all.size(), 4U);
}

TEST(HostThreads, AHelperThatIsAboutToSleepStillJoinsAJob) {
  std::atomic<int> joined = 0;
  // The pauses lie around the time for which a helper stays awake.
  for (int pause = 800; pause < 1100; pause += 2) {
    on_each_thread(3, [&](int) { ++joined; });
    usleep(pause);
  }
  EXPECT_EQ(joined, 3 * 150);
}

TEST(HostThreads, SeveralCallersMayRunAtOnce) {
  std::vector<std::jthread> callers;
  for (int caller = 2; caller < 6; ++caller) {
    callers.emplace_back([caller] {
      for (int call = 0; call < 5; ++call) EXPECT_TRUE(transposes_correctly(caller));
    });
  }
}

TEST(HostThreads, HelpersTakeTheCallersAffinityButNoSignals) {
  on_each_thread(2, [](int) {});
  std::jthread([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(get_num_threads(), 1);
    on_each_thread(2, [&](int worker) {
      cpu_set_t own;
      sched_getaffinity(0, sizeof(own), &own);
      EXPECT_TRUE(CPU_EQUAL(&own, &one));
      sigset_t blocked;
      pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
      EXPECT_EQ(sigismember(&blocked, SIGTERM) == 1, worker > 0);
    });
  }).join();
}

TEST(HostThreads, WorkRunsInTheStandardFloatModesAndTheCallerKeepsItsOwn) {
  std::jthread([] {
    const auto probe = [](int, int64_t, int64_t) { EXPECT_EQ(std::fegetround(), FE_TONEAREST); };
    std::fesetround(FE_UPWARD);
    for (const int threads : {1, 3}) host::parallel_for(9, threads, probe);
    CountingPool counting;
    host::parallel_for(9, 3, probe);
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
  }).join();
}

TEST(HostThreads, TheNumberFollowsTheSettingAndTheSizeOfTheWork) {
  set_num_threads(5);
  EXPECT_EQ(get_num_threads(), 5);
  EXPECT_EQ(axisflip_set_num_threads(-1), AXISFLIP_BAD_ARGUMENT);
  EXPECT_EQ(host::threads_for(1 << 30, 0), 5);
  EXPECT_EQ(host::threads_for(1 << 30, 7), 7);
  EXPECT_EQ(host::threads_for(3 * host::usual_bytes_per_thread, 0), 3);
  EXPECT_EQ(host::threads_for(1000, 0), 1);
  set_num_threads(0);
  EXPECT_EQ(get_num_threads(), host::usable_cpus());
}

TEST(HostThreads, TheCallersPoolRunsLargeCalls) {
  CountingPool counting;
  EXPECT_EQ(get_num_threads(), std::min(3, host::cpu_quota()));
  EXPECT_TRUE(transposes_correctly(8, 50));
  EXPECT_EQ(counting.tasks, 0);
  EXPECT_TRUE(transposes_correctly(8));
  EXPECT_EQ(counting.tasks, 3);
  const axisflip_thread_pool empty{};
  EXPECT_EQ(axisflip_set_thread_pool(&empty), AXISFLIP_NULL_POINTER);
}

TEST(HostThreads, AForkedChildStartsThreadsOfItsOwn) {
  ASSERT_TRUE(transposes_correctly(4));
  CountingPool counting;
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    on_each_thread(4, [](int) {});
    _exit(transposes_correctly(4) && counting.tasks == 0 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

/// The files are synthetic. Their paths are under /sys/fs/cgroup.
int quota_with(const std::string& groups, std::map<std::string, std::string> files) {
  const auto root = std::filesystem::path(testing::TempDir()) / ("axisflip-cgroup-" + std::to_string(getpid()));
  files["../../../proc/self/cgroup"] = groups;
  for (const auto& [name, text] : files) {
    const auto path = (root / "sys/fs/cgroup" / name).lexically_normal();
    create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }
  const int quota = host::read_cpu_quota(root);
  remove_all(root);
  return quota;
}

TEST(HostThreads, TheQuotaOfCgroupV2IsTheSmallestOnTheWayToTheTop) {
  EXPECT_EQ(quota_with("0::/", {{"cpu.max", "250000 100000"}}), 3);
  EXPECT_EQ(quota_with("0::/", {{"cpu.max", "max 100000"}}), INT_MAX);
  EXPECT_EQ(quota_with("0::/pod/a:b", {{"pod/cpu.max", "400000 100000"}, {"pod/a:b/cpu.max", "800000 100000"}}), 4);
  EXPECT_EQ(quota_with("0::/pod/a:b", {{"pod/cpu.max", "max 100000"}, {"pod/a:b/cpu.max", "1000 100000"}}), 1);
  EXPECT_EQ(quota_with("nonsense", {}), INT_MAX);
}

TEST(HostThreads, TheQuotaOfCgroupV1IsFoundInsideAndOutsideAContainer) {
  const std::string groups = "5:cpuset:/other\n4:cpu,cpuacct:/docker/1f\n0::/";
  for (const std::string folder : {"cpu,cpuacct/", "cpu,cpuacct/docker/1f/"}) {
    EXPECT_EQ(quota_with(groups, {{folder + "cpu.cfs_quota_us", "100000"}, {folder + "cpu.cfs_period_us", "50000"}}),
              2);
    EXPECT_EQ(quota_with(groups, {{folder + "cpu.cfs_quota_us", "-1"}, {folder + "cpu.cfs_period_us", "50000"}}),
              INT_MAX);
  }
}

}  // namespace
}  // namespace axisflip::test
