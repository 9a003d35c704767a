#include "watch/process_identity.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "support/fuzz.hpp"
#include "watch/process_meter.hpp"
#include "watch/ras_client.hpp"

namespace gpuvet::watch {
namespace {

/// A /proc of its own.
class ProcTree : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const std::string& name, std::string_view content) const {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << content;
  }
  WatchedProcess with_variables(int pid, std::string variables) const {
    std::ranges::replace(variables, ' ', '\0');
    write("proc/" + std::to_string(pid) + "/environ", variables);
    return identify_process(root, pid).process;
  }

  inventory::Path root = std::filesystem::temp_directory_path() / ("gpuvet-proc-" + std::to_string(getpid()));
};

TEST_F(ProcTree, TheInnermostLauncherGivesTheRank) {
  EXPECT_EQ(with_variables(1, "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 RANK=13 WORLD_SIZE=16").rank, 13);
  EXPECT_EQ(with_variables(1, "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 RANK=x").rank, 1);
  EXPECT_EQ(with_variables(1, "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4").ranks, 4);
  EXPECT_EQ(with_variables(1, "LOCAL_RANK=3").rank, std::nullopt);
}

TEST_F(ProcTree, RanksOfOneLaunchAreOneJob) {
  const auto job = with_variables(1, "RANK=0 WORLD_SIZE=2 MASTER_PORT=1").job;
  EXPECT_EQ(with_variables(2, "RANK=1 WORLD_SIZE=2 MASTER_PORT=1").job, job);
  EXPECT_NE(with_variables(3, "RANK=1 WORLD_SIZE=2 MASTER_PORT=2").job, job);
  EXPECT_NE(with_variables(4, "SLURM_JOB_ID=7").job, with_variables(5, "SLURM_JOB_ID=7").job);
}

TEST_F(ProcTree, TheTightestQuotaOfTheAncestorsIsMeasured) {
  write("proc/5/cgroup", "0::/pod/container\n");
  write("sys/fs/cgroup/pod/container/cpu.stat", "usage_usec 5\nnr_periods 0\nnr_throttled 0\n");
  write("sys/fs/cgroup/pod/cpu.stat", "usage_usec 5\nnr_periods 100\nnr_throttled 10\n");
  SharedFiles first;
  ProcessMeter meter(root, 5, first);
  write("sys/fs/cgroup/pod/cpu.stat", "usage_usec 9\nnr_periods 120\nnr_throttled 25\n");
  usleep(60'000);
  SharedFiles second;
  EXPECT_EQ(meter.read(second).quota_exhausted, 0.75);
}

TEST_F(ProcTree, StatIsReadWhateverTheNameHoldsAndSurvivesFuzzing) {
  const std::string valid = "5 (a) T (b) S 4 5 5 0 -1 4194304 1 0 0 0 150 50 0 0 20 0";
  write("proc/5/stat", valid);
  const auto stat = read_process_stat(root / "proc/5").value_or(ProcessStat{});
  EXPECT_EQ(std::tuple(stat.state, stat.parent, stat.cpu_seconds), std::tuple('S', 4, 2.0));
  const auto read = [&](std::string_view input) {
    write("proc/5/stat", input);
    if (!read_process_stat(root / "proc/5")) throw InputError("refused");
  };
  test::fuzz(valid, {")", " ", "-1", "99999999999999999999"}, read, 400, 10);
}

TEST_F(ProcTree, OnlyAnOwnedListenerOnLoopbackIsFound) {
  const auto table = [](const char* address, const char* state) {
    return std::string("0: ") + address + ":6D7C 00000000:0000 " + state + " 0:0 0:0 0 1000 0 4711 1\n";
  };
  write("proc/5/fd/0", "");
  std::filesystem::create_symlink("socket:[4711]", root / "proc/5/fd/9");
  const auto is_found = [&](std::string_view content, int pid = 5) {
    write("proc/net/tcp", content);
    return find_ras_listener(root, sockets_of(root, pid), 28028).has_value();
  };
  EXPECT_TRUE(is_found(table("0100007F", "0A")));
  EXPECT_TRUE(is_found(table("00000000", "0A")));
  EXPECT_FALSE(is_found(table("0100007F", "0A"), 6));
  EXPECT_FALSE(is_found(table("0100007F", "01")));
  EXPECT_FALSE(is_found(table("010200C0", "0A")));
  const auto read = [&](std::string_view input) {
    if (!is_found(input)) throw InputError("refused");
  };
  test::fuzz(table("0100007F", "0A"), {":", " ", "\n", ":6D7C"}, read, 400, 10);
}

}  // namespace
}  // namespace gpuvet::watch
