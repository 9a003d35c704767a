#include <random>
#include <set>

#include "base/text.hpp"
#include "compare/machine.hpp"
#include "history/judging.hpp"
#include "support/findings.hpp"
#include "support/server.hpp"
#include "verdict/compare/timeline.hpp"
#include "verdict/rules/time/run_summary.hpp"

namespace gpuvet::test {
namespace {

/// The model is not in the GPU database, so only the machine's own past can show a loss.
Report machine_on_day(int day) {
  auto report = server(2);
  turn_into(report, "NVIDIA H100 X", 9, 0);
  report.started = time_text(1.7e9 + day * verdict::day_seconds);
  report.node.host.virtualization = report.node.host.container = std::string("none");
  report.node.host.confined = false;
  report.node.pci = Unknown{};
  for (auto& gpu : report.node.gpus) gpu.pci = "0000:1" + std::to_string(gpu.index) + ":00.0";
  report.node.nics.clear();
  add_port(report);
  auto& pairs = report.results.emplace_back(Result{.check = "link.peer", .gpus = {uuid(0), uuid(1)}});
  pairs.metrics = {{.name = "bandwidth", .value = 50.0, .params = {{"from", uuid(0)}, {"to", uuid(1)}}}};
  return report;
}

/// The verdicts of --baseline, compare and history.
std::array<Verdict, 3> three_verdicts(const std::vector<Report>& runs) {
  auto latest = runs.back();
  latest.baseline = verdict::baseline_of(verdict::judge(runs.front()));
  compare::MetricKinds kinds;
  std::vector<compare::Profile> profiles;
  history::History past;
  for (const auto& run : runs) {
    const auto judged = verdict::judge(run);
    profiles.push_back(compare::profile_of(judged, "node", false, kinds));
    past.add(verdict::summary_of(judged), "node");
  }
  return {verdict::judge(latest).judgement.verdict, compare::compare_profiles(profiles, {}, {}).judgement.verdict,
          history::view_of(past, {}).judgement.verdict};
}

/// Each takes away this share, or else something whole.
constexpr auto losses = std::to_array<void (*)(Report&, double)>({
    [](Report& report, double share) {
      for (auto& result : report.results) {
        for (auto& metric : result.metrics) scale(metric, result.check == "compute.tensor" ? share : 1);
      }
    },
    [](Report& report, double share) {
      for (const int gpu : {0, 1}) scale(metric_of(report, "memory.bandwidth", "copy", gpu), share);
    },
    [](Report& report, double share) { scale(report.results.back().metrics[0], share); },
    [](Report& report, double share) {
      report.node.host.memory_bytes =
          static_cast<std::int64_t>(share * static_cast<double>(*report.node.host.memory_bytes));
    },
    [](Report& report, double) { report.node.nics[0].gbit_per_s = 200.0; },
    [](Report& report, double) {
      for (const int gpu : {0, 1}) result_of(report, "link.host", gpu).telemetry->pcie_width = 8;
    },
    [](Report& report, double) {
      report.node.gpus.pop_back();
      std::erase_if(report.results, [](const Result& result) { return contains(result.gpus, uuid(1)); });
    },
});

TEST(Timeline, ALastingLossGetsOneVerdictFromBaselineCompareAndHistory) {
  std::mt19937 random(29);
  std::set<Verdict> seen;
  for (std::size_t trial = 0; trial < 6 * losses.size(); ++trial) {
    const auto good_days = 1 + random() % 4;
    const auto days = good_days + 2 + random() % 4;
    const double share = std::uniform_real_distribution(0.55, 1.0)(random);
    std::vector<Report> runs;
    for (unsigned day = 0; day < days; ++day) {
      runs.push_back(machine_on_day(static_cast<int>(day)));
      if (day >= good_days) losses.at(trial % losses.size())(runs.back(), share);
    }
    const auto verdicts = three_verdicts(runs);
    EXPECT_THAT(verdicts, testing::Each(verdicts[0]))
        << "loss " << trial % losses.size() << ", share " << share << ", days " << days;
    seen.insert(verdicts[0]);
  }
  EXPECT_THAT(seen, ElementsAre(Verdict::pass, Verdict::warn, Verdict::fail));
}

TEST(Timeline, OnlyAHistoryForgivesOneSlowDay) {
  std::vector runs{machine_on_day(0), machine_on_day(1), machine_on_day(2)};
  losses[0](runs.back(), 0.73);
  EXPECT_THAT(three_verdicts(runs), ElementsAre(Verdict::fail, Verdict::fail, Verdict::pass));
}

TEST(Timeline, MachinesWithOneNameAreToldApartByTheirGpus) {
  const auto with_gpus = [](const std::vector<std::string>& ids) {
    Situation situation;
    for (const auto& id : ids) {
      const auto address = std::to_string(situation.seats.size());
      situation.seats.push_back({.id = id.empty() ? address : id, .pci = address});
    }
    return situation;
  };
  EXPECT_TRUE(verdict::could_be_one_machine(with_gpus({"GPU-a", "GPU-b"}), with_gpus({"GPU-a", "GPU-c"})));
  EXPECT_FALSE(verdict::could_be_one_machine(with_gpus({"GPU-a", "GPU-b"}), with_gpus({"GPU-c", "GPU-d"})));
  EXPECT_TRUE(verdict::could_be_one_machine(with_gpus({"GPU-a", ""}), with_gpus({"", "GPU-b"})))
      << "two jobs on one host";
}

}  // namespace
}  // namespace gpuvet::test
