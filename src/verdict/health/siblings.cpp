// Settings and firmware that differ between cards of one model.
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/text.hpp"
#include "verdict/rules.hpp"

namespace gpuvet::verdict {
namespace {

/// Each GPU of a card that has several, such as a K80, has a VBIOS of its own, which differs in its last part.
Text board_vbios(const Node& node, const Gpu& gpu) {
  const auto shares_card = [&](const Gpu& other) {
    return other.index != gpu.index && other.board.serial.value_or("") == gpu.board.serial.value_or("-");
  };
  if (!gpu.board.several_gpus.value_or(std::ranges::count_if(node.gpus, shares_card) == 1)) return gpu.board.vbios;
  return gpu.board.vbios.map([](const std::string& version) { return version.substr(0, version.rfind('.')); });
}

/// The evidence, where `gpu` is not with the largest group. Where groups tie, each is odd, in the same words.
std::optional<std::string> odd_one(const Node& node, const Gpu& gpu, const char* what,
                                   const std::function<Text(const Gpu&)>& fact) {
  const auto own = fact(gpu);
  if (!own.known()) return std::nullopt;
  std::map<std::string, int> counts{{*own, 1}};
  for (const auto& other : node.gpus) {
    if (const auto theirs = fact(other); are_siblings(gpu, other) && theirs.known()) ++counts[*theirs];
  }
  const auto most = *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  if (counts[*own] < most.second) return fmt::format("its {} is {}, and its siblings' {}", what, *own, most.first);
  std::string tied;
  for (const auto& [value, count] : counts) {
    if (count == most.second) tied += (tied.empty() ? "" : " and ") + value;
  }
  if (tied == *own) return std::nullopt;
  return fmt::format("siblings differ in {}: {}", what, tied);
}

}  // namespace

void judge_siblings(const Node& node, const Gpu& gpu, Findings& findings) {
  findings.about(health_check, {gpu.id()});
  const auto flag = [&](const FindingKind& kind, const char* what, const std::function<Text(const Gpu&)>& fact,
                        Symptoms explains) {
    if (auto evidence = odd_one(node, gpu, what, fact))
      findings.add(kind, Severity::warn, *evidence, std::move(explains));
  };
  flag(code.sibling_vbios, "VBIOS", [&](const Gpu& any) { return board_vbios(node, any); }, {});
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
