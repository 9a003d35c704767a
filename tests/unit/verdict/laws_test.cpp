// Two laws of the verdict, over random machines with random faults.
#include <gtest/gtest.h>

#include <random>

#include "base/codec.hpp"
#include "model/json.hpp"
#include "support/findings.hpp"
#include "support/wiring.hpp"
#include "verdict/core/codes.hpp"

namespace gpuvet::test {
namespace {

using Fault = void (*)(Report&, int gpu);

template <int Code>
void log_xid(Report& report, int gpu) {
  auto events = report.node.kernel_log.value_or({});
  events.push_back({.pci = *report.node.gpus[gpu].pci, .code = Code, .count = 1});
  report.node.kernel_log = events;
}

template <int Percent>
void slow_peers(Report& report, int gpu) {
  for (auto& result : report.results) {
    for (auto& metric : result.metrics) {
      if (metric.name == "bandwidth" && metric.word("from") == uuid(gpu)) scale(metric, Percent / 100.0);
    }
  }
}

constexpr auto planted_faults = std::to_array<Fault>({
    [](Report& report, int gpu) { report.node.gpus[gpu].ecc.remap_failed = true; },
    [](Report& report, int gpu) { report.node.gpus[gpu].ecc.remap_pending = true; },
    [](Report& report, int gpu) { report.node.gpus[gpu].ecc.sram_threshold_exceeded = true; },
    [](Report& report, int gpu) { report.node.gpus[gpu].ecc.volatile_uncorrected = 2; },
    [](Report& report, int gpu) { report.node.gpus[gpu].ecc.volatile_corrected = 5'000'000'000; },
    [](Report& report, int gpu) { report.node.gpus[gpu].recovery_action = std::string(recovery::reboot); },
    [](Report& report, int gpu) { report.node.gpus[gpu].power.limit_w = 500.0; },
    [](Report& report, int gpu) { report.node.gpus[gpu].board.vbios = std::string("1.2"); },
    [](Report& report, int gpu) {
      report.node.gpus[gpu].fabric = {std::string("completed"), std::string("success"),
                                      std::vector<std::string>{"unhealthy"}};
    },
    [](Report& report, int gpu) {
      result_of(report, "compute.tensor", gpu).telemetry->clock_events["hw_power_brake"] = 1;
    },
    [](Report& report, int gpu) { result_of(report, "link.host", gpu).telemetry->pcie_width = 4; },
    [](Report& report, int gpu) { scale(metric_of(report, "memory.bandwidth", "copy", gpu), 0.9); },
    [](Report& report, int gpu) { scale(metric_of(report, "memory.bandwidth", "read", gpu), 0.5); },
    [](Report& report, int gpu) { scale(metric_of(report, "compute.tensor", "bf16", gpu), 0.3); },
    [](Report& report, int gpu) { scale(metric_of(report, "link.host", "to_host", gpu), 0.3); },
    [](Report& report, int gpu) { metric_of(report, "compute.vector", "fp32", gpu).verification->wrong = 1; },
    [](Report& report, int gpu) { metric_of(report, "compute.cores", "wrong", gpu).value = 1.0; },
    [](Report& report, int) { scale(report.results.back().metrics[0], 0.05); },
    [](Report& report, int) { report.node.software.kernel_module = std::string("1.0"); },
    [](Report& report, int gpu) {
      report.incidents.push_back({IncidentKind::in_use, {uuid(gpu)}, admission_stage, "busy"});
    },
    [](Report& report, int gpu) { report.incidents.push_back({IncidentKind::gpu_lost, {uuid(gpu)}, "NVML", "lost"}); },
    log_xid<31>,
    log_xid<74>,
    log_xid<79>,
    log_xid<48>,
    slow_peers<85>,
    slow_peers<40>,
});

class RandomMachines : public testing::Test {
 protected:
  int below(std::size_t count) { return static_cast<int>(random_() % count); }
  void plant(Report& report) {
    planted_faults.at(below(planted_faults.size()))(report, below(report.node.gpus.size()));
  }

  Report healthy() {
    auto report = wired_server(2 + below(3), static_cast<Wiring>(below(3)));
    report.node.software.fabric_manager = true;
    for (auto& gpu : report.node.gpus) gpu.after_load = gpu.counters();
    auto& peers = report.results.emplace_back(peer_figures(report.node));
    const double without_switch = report.node.gpus.size() == 2 ? 220 : 40;
    auto all_reduce = collective_figures(has_switch(report) ? 460 : without_switch);
    all_reduce.gpus = peers.gpus;
    report.results.push_back(all_reduce);
    return report;
  }

 private:
  static bool has_switch(const Report& report) { return report.node.gpus[0].nvlinks.value_or({}).size() == 18; }
  std::mt19937 random_{15};
};

/// Calls `visit` with a way to hide each known fact under `value`.
template <class T, class Visit>
void for_each_fact(T& value, const std::string& path, Visit visit) {
  if constexpr (Record<T>) {
    for_each_field(value, [&](std::string_view name, auto& member) {
      for_each_fact(member, path + "." + std::string(name), visit);
    });
  } else if constexpr (is_a<T, Reading>) {
    if (value.known()) visit(path, [&value](const Unknown& why) { value = why; });
  } else if constexpr (is_a<T, std::optional>) {
    if (value) for_each_fact(*value, path, visit);
  } else if constexpr (is_a<T, std::vector>) {
    for (auto& item : value) for_each_fact(item, path, visit);
  }
}

TEST_F(RandomMachines, HidingAFactNeverTurnsAFailureIntoAPlainPass) {
  int turned = 0;
  for (const auto fault : planted_faults) {
    auto report = healthy();
    const auto before = verdict::judge(report);
    ASSERT_TRUE(before.judgement.verdict == Verdict::pass && before.judgement.unchecked.empty())
        << testing::PrintToString(findings_of(report));
    fault(report, below(report.node.gpus.size()));
    if (verdict::judge(report).judgement.verdict != Verdict::fail) continue;

    // Each fact is hidden on all GPUs at once.
    std::set<std::string> paths;
    for_each_fact(report, "", [&](const std::string& path, const auto&) { paths.insert(path); });
    for (const auto& hidden : paths) {
      auto blind = report;
      const Unknown why{std::array{Absence::error, Absence::no_permission, Absence::not_read}.at(below(3)), ""};
      for_each_fact(blind, "", [&](const std::string& path, const auto& hide) {
        if (path == hidden) hide(why);
      });
      blind = verdict::judge(std::move(blind));
      turned += blind.judgement.verdict == Verdict::pass ? 1 : 0;
      EXPECT_FALSE(blind.judgement.verdict == Verdict::pass && blind.judgement.unchecked.empty()) << hidden;
    }
  }
  EXPECT_GT(turned, 5) << "the law must have been put to the test";
}

TEST_F(RandomMachines, AFaultOrTheWaiverOfAnotherNeverMakesAVerdictBetter) {
  for (int trial = 0; trial < 150; ++trial) {
    auto report = healthy();
    plant(report);
    const auto first = verdict::judge(report);
    plant(report);
    const auto second = verdict::judge(report);
    EXPECT_GE(second.judgement.verdict, first.judgement.verdict)
        << trial << testing::PrintToString(findings_of(report));

    report.order = Order{};
    for (const auto& kind : kinds_in(verdict::code)) {
      const auto says_it = [&](const Finding& finding) { return finding.code == kind.code; };
      if (std::ranges::any_of(second.judgement.findings, says_it) &&
          std::ranges::none_of(first.judgement.findings, says_it))
        report.order->waivers.push_back({std::string(kind.code), "known"});
    }
    EXPECT_GE(verdict::judge(report).judgement.verdict, first.judgement.verdict)
        << trial << testing::PrintToString(findings_of(report));
  }
}

}  // namespace
}  // namespace gpuvet::test
