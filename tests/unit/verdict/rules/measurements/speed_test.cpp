#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Speed, AnUnknownArchitectureIsComparedWithPeersOnly) {
  auto report = server(2);
  turn_into(report, "NVIDIA Z1", 19, 0);
  for (const int gpu : {0, 1}) scale(metric_of(report, "memory.bandwidth", "read", gpu), 0.1);
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::pass);
  scale(metric_of(report, "memory.bandwidth", "read", 1), 0.8);
  EXPECT_THAT(findings_of(report), ElementsAre("fail memory.slow 1", "info gpu.unknown_architecture 0 1"));
}

TEST(Speed, ASlowHostLinkFailsThatGpuAlone) {
  auto report = server(4);
  metric_of(report, "link.host", "to_host", 2).value = 14.0;
  EXPECT_THAT(findings_of(report), ElementsAre("fail link.slow 2"));
  report = server(1);
  metric_of(report, "link.host", "to_host").value = 14.0;
  report.node.software.confidential_computing = true;
  EXPECT_THAT(findings_of(report), IsEmpty());
}

TEST(Speed, NoWorkDoneIsNeverAPass) {
  auto report = server(1);
  metric_of(report, "link.host", "both").value = 0.0;
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::fail);
  report = server(1);
  metric_of(report, "memory.integrity", "errors").verification->checked = 0;
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::incomplete);
  report = server(1);
  report.results.pop_back();
  EXPECT_EQ(verdict::judge(report).judgement.verdict, Verdict::incomplete);
}

TEST(HostLink, ABusyHostOfAVirtualMachineIsNoFaultButHalfALinkIs) {
  const auto judged = [](int gpus, double to_device, double to_host) {
    auto report = server(gpus);
    report.node.host.virtualization = std::string("virtual machine");
    metric_of(report, "link.host", "to_device").value = to_device;
    metric_of(report, "link.host", "to_host").value = to_host;
    return findings_of(report);
  };
  EXPECT_THAT(judged(1, 30.8, 24.0), IsEmpty());
  EXPECT_THAT(judged(4, 42.0, 24.0), IsEmpty());
  EXPECT_THAT(judged(1, 26.8, 26.4), ElementsAre("warn link.slow 0"));
  EXPECT_THAT(judged(1, 45.0, 18.0), ElementsAre("warn link.slow 0"));
  EXPECT_THAT(judged(1, 13.4, 13.2), ElementsAre("fail link.slow 0"));
  EXPECT_THAT(judged(4, 24.5, 24.0), ElementsAre("fail link.slow 0"));
}

TEST(HostLink, ACpusetOnTheFarSocketExplainsASlowLinkButNotADeadOne) {
  const auto judged = [](const char* cpus, const char* memory_nodes, double gb_per_s, const char* binding = "") {
    auto report = server(1);
    report.node.gpus[0].numa_node = 0;
    report.node.gpus[0].cpu_affinity = std::string("0-7");
    report.node.limits.allowed_cpus = cpus;
    report.node.limits.allowed_memory_nodes = memory_nodes;
    auto& link = result_of(report, "link.host");
    for (auto& metric : link.metrics) metric.value = gb_per_s;
    link.conditions[numa_condition] = binding;
    return findings_of(report);
  };
  EXPECT_THAT(judged("8-15", "1", 20), ElementsAre("info link.far_numa 0"));
  EXPECT_THAT(judged("8-15", "0-1", 20, numa_out_of_reach), ElementsAre("info link.far_numa 0"));
  EXPECT_THAT(judged("8-15", "0-1", 20, numa_bound), ElementsAre("fail link.slow 0"));
  EXPECT_THAT(judged("4-11", "0-1", 20), ElementsAre("fail link.slow 0"));
  EXPECT_THAT(judged("8-15", "1", 3), ElementsAre("fail link.slow 0"));
}

}  // namespace
}  // namespace gpuvet::test
