#include "support/findings.hpp"
#include "support/server.hpp"
#include "verdict/rules/rules.hpp"

namespace gpuvet::test {
namespace {

// The example of CONTRIBUTING.md. tests/structure checks that the code there is the code here.
namespace example {

using verdict::Findings, verdict::health_of;

struct ExampleCodes {
  FindingKind fan_stopped{"fan.stopped", false, Remedy::service, "The fan of a hot GPU does not turn",
                          "Check the fan and its cable."};
};
constexpr ExampleCodes code;

// Fans that stop when the GPU is idle have started again at this temperature.
constexpr std::int64_t fan_start_c = 70;

void judge_fan(const Gpu& gpu, Findings& findings) {
  const auto& thermal = gpu.thermal;
  if (!thermal.fan_percent.known() || !thermal.gpu_c.known()) return;
  if (*thermal.fan_percent == 0 && *thermal.gpu_c >= fan_start_c)
    findings.add(code.fan_stopped, Severity::warn, health_of(gpu),
                 {"its fan stands still", fmt::format("it is at {} C", *thermal.gpu_c)});
}

/// The example is no rule of the product, so this stands in for the judge.
constexpr auto findings_of = [](const Report& report) {
  Findings findings;
  for (const auto& gpu : report.node.gpus) judge_fan(gpu, findings);
  return findings_in(findings.judgement());
};

TEST(Fan, AStoppedFanWarnsOnlyOnAHotGpu) {
  auto report = idle_server(2);
  report.node.gpus[1].thermal.fan_percent = 0;
  EXPECT_THAT(findings_of(report), IsEmpty());
  report.node.gpus[1].thermal.gpu_c = 75;
  EXPECT_THAT(findings_of(report), ElementsAre("warn fan.stopped 1"));
}

}  // namespace example

}  // namespace
}  // namespace gpuvet::test
