// A machine against what was bought.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "base/text.hpp"
#include "hardware/compatibility.hpp"
#include "hardware/model_names.hpp"
#include "verdict/rules/links/pcie.hpp"
#include "verdict/rules/order/machine.hpp"
#include "verdict/rules/rules.hpp"

namespace gpuvet::verdict {
namespace {

// A card sold as 24 GB shows 22.5 GiB with ECC on.
constexpr double least_memory_share = 0.92;
// An order has whole watts, and a limit need not.
constexpr double least_power_share = 0.995;

class OrderJudge {
 public:
  OrderJudge(const Report& report, Findings& findings) : report_(report), order_(*report.order), findings_(findings) {}

  void run() {
    const auto& node = report_.node;
    std::set<int> cards;
    for (const auto& gpu : node.gpus) {
      if (gpu.uuid.known() || gpu.uuid.why().kind != Absence::no_permission) cards.insert(gpu.index);
      if (gpu.selected) judge_gpu(gpu);
    }
    // With no driver, the count says nothing of the hardware.
    if (!node.gpus.empty())
      at_least(code.order_count, {health_check}, "the number of GPUs", order_.count, Count(std::ssize(cards)));
    if (order_.driver && !node.software.driver.known()) unread_.insert("the driver");
    if (order_.driver && node.software.driver.known() &&
        version_numbers(*node.software.driver) < version_numbers(*order_.driver)) {
      findings_.add(code.order_driver, Severity::fail, {software_check},
                    fmt::format("the driver is {}, and {} or later was stated", *node.software.driver, *order_.driver));
    }
    hold_machine_to_order(report_, findings_, unread_);
    for (const auto& floor : order_.floors) note_if_unmeasured(floor);
    for (const auto& subject : unread_) findings_.not_seen({}, "the order", subject + " was stated");
    if (!unread_.empty())
      findings_.add(code.order_unchecked, Severity::info, {},
                    fmt::format("stated, but not seen here: {}", fmt::join(unread_, ", ")));
  }

 private:
  template <class T>
  void at_least(const FindingKind& kind, const Subject& subject, const char* what, const std::optional<double>& stated,
                const Reading<T>& found, double share = 1) {
    if (!stated) return;
    if (!found.known()) unread_.insert(what);
    if (found.known() && *found < share * *stated) {
      findings_.add(kind, Severity::fail, subject,
                    fmt::format("{} is {}, and {:g} was stated", what, figure(static_cast<double>(*found)), *stated));
    }
  }

  void judge_gpu(const Gpu& gpu) {
    const auto subject = health_of(gpu);
    if (order_.model && !gpu.name.known()) unread_.insert("the model");
    if (order_.model && gpu.name.known() && !is_model(*order_.model, looks_of(gpu))) {
      findings_.add(code.order_model, Severity::fail, subject,
                    fmt::format("it is {}, and {} was stated", *gpu.name, *order_.model));
    }
    at_least(code.order_memory, subject, "its memory in GiB", order_.memory_gb,
             gpu.card_memory_bytes().map([](auto bytes) { return 0x1p-30 * static_cast<double>(bytes); }),
             least_memory_share);
    const auto link = trained_link(report_, gpu);
    at_least(code.order_pcie, subject, "its PCIe generation", order_.pcie_generation, link.generation);
    at_least(code.order_pcie, subject, "its PCIe width", order_.pcie_width, link.width);
    at_least(code.order_nvlinks, subject, "its number of active NVLinks", order_.nvlinks, nvlinks_in_use(gpu));
    at_least(code.order_power_limit, subject, "its power limit in W", order_.power_limit_w, gpu.power.limit_w,
             least_power_share);
    const bool has_no_ecc = !gpu.ecc.enabled.known() && gpu.ecc.enabled.why().kind == Absence::not_supported;
    if (order_.ecc && !gpu.ecc.enabled.known() && !has_no_ecc) {
      unread_.insert("ECC");
    } else if (order_.ecc && gpu.ecc.enabled.value_or(false) != *order_.ecc) {
      findings_.add(code.order_ecc, Severity::fail, subject,
                    *order_.ecc ? "ECC is off, and on was stated" : "ECC is on, and off was stated");
    }
  }

  void note_if_unmeasured(const Floor& floor) {
    const auto measured = [&](const Result& result) {
      return result.check == floor.check && !result.rehearsal &&
             std::ranges::any_of(result.metrics, [&](const Metric& metric) { return floor.covers(metric); });
    };
    if (std::ranges::any_of(report_.results, measured)) return;
    const auto untested = std::ranges::find_if(report_.results, [&](const Result& result) {
      const Metric* metric = result.find(floor.metric);
      return result.check == floor.check &&
             (result.status == Status::skipped || (metric != nullptr && metric->is_built_in()));
    });
    if (untested != report_.results.end() && !report_.node.gpus.empty()) {
      findings_.add(code.run_not_tested, Severity::warn, {},
                    fmt::format("{} has a floor, and {}", floor.check,
                                untested->status == Status::skipped ? "was skipped" : "ran without cuBLASLt"));
    } else {
      unread_.insert(floor.check + "." + floor.metric);
    }
  }

  const Report& report_;
  const Order& order_;
  Findings& findings_;
  std::set<std::string> unread_;
};

}  // namespace

void judge_order(const Report& report, Findings& findings) {
  if (report.order) OrderJudge(report, findings).run();
}

void judge_floors(const Report& report, Result& result, Findings& findings) {
  for (const auto& floor : report.order.value_or(Order{}).floors) {
    std::vector<Metric*> points;
    for (auto& metric : result.metrics) {
      if (floor.check == result.check && floor.covers(metric) && !result.rehearsal &&
          (!result.gpus.empty() || policy_of(result).is_of_parts()))
        points.push_back(&metric);
    }
    if (points.empty()) continue;
    const double sign = points[0]->better == Better::lower ? -1 : 1;
    const auto [worst, best] =
        std::ranges::minmax(points, {}, [&](const Metric* metric) { return sign * *metric->value; });
    // Every pair and every part must reach it. Of a sweep, the best point must.
    const bool pairs = !worst->word("from").empty();
    const auto part = worst->word("part");
    Metric& judged = pairs || !part.empty() ? *worst : *best;
    if (sign * *judged.value >= sign * floor.value) continue;
    judged.status = Status::fail;
    findings.add(code.order_floor, Severity::fail,
                 {result.check, pairs ? std::vector{judged.word("from"), judged.word("to")} : result.gpus,
                  part.empty() ? std::vector<std::string>{} : std::vector{part}},
                 fmt::format("{} {} is {} {}, and {:g} was stated", result.check, pairs ? judged.name : judged.title(),
                             figure(*judged.value), judged.unit, floor.value));
  }
}

}  // namespace gpuvet::verdict
