// Settings and firmware that differ between cards of one model.
#include <fmt/format.h>
#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include "base/text.hpp"
#include "verdict/rules.hpp"

namespace gpuvet::verdict {

namespace {

/// The evidence, where `own` is not the value of the largest group. Where groups tie, each is odd, in the same words.
std::optional<std::string> odd_one(const std::map<std::string, int>& counts, const std::string& own, const char* what) {
  const auto most = *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  if (counts.at(own) < most.second) return fmt::format("its {} is {}, and its siblings' {}", what, own, most.first);
  std::string tied;
  for (const auto& [value, count] : counts) {
    if (count == most.second) tied += (tied.empty() ? "" : " and ") + value;
  }
  if (tied == own) return std::nullopt;
  return fmt::format("siblings differ in {}: {}", what, tied);
}

}  // namespace

void judge_siblings(const Node& node, Findings& findings) {
  const auto flag = [&](const FindingKind& kind, const char* what, const std::function<Text(const Gpu&)>& fact,
                        const Symptoms& explains) {
    std::map<std::string, std::map<std::string, int>> counts_by_model;
    for (const auto& gpu : node.gpus) {
      if (const auto value = fact(gpu); value.known() && gpu.name.known()) ++counts_by_model[*gpu.name][*value];
    }
    for (const auto& gpu : node.gpus) {
      const auto own = fact(gpu);
      if (!gpu.selected || !own.known() || !gpu.name.known()) continue;
      if (auto evidence = odd_one(counts_by_model[*gpu.name], *own, what))
        findings.about(health_check, {gpu.id()}).add(kind, Severity::warn, *evidence, explains);
    }
  };
  // Each GPU of a card that has several, such as a K80, has a VBIOS of its own, which differs in its last part.
  std::map<std::string, std::set<int>> gpus_by_serial;
  for (const auto& gpu : node.gpus) gpus_by_serial[gpu.board.serial.value_or(gpu.id())].insert(gpu.index);
  const auto board_vbios = [&](const Gpu& gpu) {
    if (!gpu.board.several_gpus.value_or(gpus_by_serial[gpu.board.serial.value_or(gpu.id())].size() == 2))
      return gpu.board.vbios;
    return gpu.board.vbios.map([](const std::string& version) { return version.substr(0, version.rfind('.')); });
  };
  flag(code.sibling_vbios, "VBIOS", board_vbios, {});
  // On GDDR, ECC takes some of the memory.
  flag(code.sibling_ecc, "ECC mode",
       [](const Gpu& any) { return any.ecc.enabled.map([](bool on) { return std::string(on ? "on" : "off"); }); },
       {code.sibling_memory});
  flag(code.sibling_memory, "memory", [](const Gpu& any) { return any.memory.total_bytes.map(byte_size); },
       {code.identity_modified, code.identity_mismatch});
  // A limit below the default has its own finding, and must not make the others odd.
  flag(code.sibling_power_limit, "power limit",
       [](const Gpu& any) {
         return is_limit_lowered(any)
                    ? Text()
                    : any.power.limit_w.map([](double watts) { return fmt::format("{:.0f} W", watts); });
       },
       {});
}

}  // namespace gpuvet::verdict
