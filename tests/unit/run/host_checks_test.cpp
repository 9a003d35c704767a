#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "run/runner.hpp"

namespace gpuvet::test {
namespace {

/// On a root that holds nothing but the file that the checks read.
Report run_host_checks(const std::vector<std::string>& ids) {
  const auto root = std::filesystem::temp_directory_path() / ("gpuvet-root-" + std::to_string(getpid()));
  std::filesystem::create_directories(root);
  std::ofstream(root / "number") << 42;
  std::vector<CheckSpec> catalog;
  catalog.reserve(ids.size());
  for (const auto& id : ids) catalog.push_back({.id = id, .scope = Scope::node, .metrics = {{"number", "count"}}});
  auto report = run::run_checks(catalog, {.worker_program = {HOST_CHECK_WORKER},
                                          .probe = {.root = root},
                                          .request = {.checks = ids, .timeout_seconds = 3}});
  std::filesystem::remove_all(root);
  return report;
}

TEST(HostChecks, RunUnderTheRootWithNoGpuAndNoCuda) {
  const auto report = run_host_checks({"host.read"});
  ASSERT_EQ(report.results.size(), 1);
  const auto& result = report.results[0];
  ASSERT_TRUE(result.ran()) << result.reason.value_or("");
  EXPECT_EQ(result.check, "host.read");
  EXPECT_TRUE(result.gpus.empty());
  EXPECT_EQ(*result.find("number")->value, 42);
  EXPECT_EQ(*result.find("cuda_loaded")->value, 0);
}

TEST(HostChecks, OneThatHangsKeepsItsFiguresAndTheNextOneRuns) {
  const auto report = run_host_checks({"host.hang", "host.read"});
  ASSERT_EQ(report.results.size(), 2);
  EXPECT_EQ(report.results[0].status, Status::error);
  EXPECT_EQ(report.results[0].metrics.size(), 2);
  EXPECT_TRUE(report.results[1].ran());
  ASSERT_FALSE(report.incidents.empty());
  const auto& hang = report.incidents.back();
  EXPECT_EQ(std::tuple(hang.kind, hang.stage, hang.gpus.size()), std::tuple(IncidentKind::hang, "host.hang", 0));
}

}  // namespace
}  // namespace gpuvet::test
