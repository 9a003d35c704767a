// What the verdict says, and the kinds of thing that it can say.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "base/remedy.hpp"

namespace gpuvet {

/// In rising order of precedence.
GPUVET_ENUM(Verdict, pass, warn, incomplete, fail)
GPUVET_ENUM(Severity, info, warn, fail)

struct FindingKind {
  std::string_view code;
  /// Unless it is only info, it means that something asked for was not tested: the verdict is at best incomplete.
  bool blocks;
  Remedy remedy;
  std::string_view meaning;
  std::string_view action;
  /// For a GPU that is bolted to its board, where the action above would not fit.
  std::string_view module_action = {};
  bool operator==(const FindingKind& other) const { return code == other.code; }
  GPUVET_FIELDS_BUT((module_action), code, blocks, remedy, meaning, action)
};

/// The members of a struct that has only FindingKinds, in order.
template <class Codes>
std::vector<FindingKind> kinds_in(const Codes& codes) {
  const auto kinds = std::bit_cast<std::array<FindingKind, sizeof(Codes) / sizeof(FindingKind)>>(codes);
  return {kinds.begin(), kinds.end()};
}

/// In a message, what stands between a cause and the symptoms that it took in.
constexpr std::string_view symptoms_mark = ". With it: ";

struct Finding {
  std::string code;
  Severity severity = Severity::info;
  std::vector<std::string> gpus;
  /// What to act on besides GPUs, by the kernel's names or PCI addresses.
  std::vector<std::string> parts;
  /// What is wrong in a few words, the evidence for it, and what to do.
  std::string title, message, action;
  Remedy remedy = Remedy::none;
  /// The check whose result it colours.
  std::optional<std::string> check;
  /// In a report on several hosts.
  std::optional<std::vector<std::string>> hosts;
  /// The reason with which the expectation file made info of it.
  std::optional<std::string> waived;
  GPUVET_FIELDS(code, severity, gpus, parts, title, message, action, remedy, check, hosts, waived)
};

/// Something that the level looks at, and could not see.
struct Unchecked {
  std::string subject;
  std::vector<std::string> gpus;
  std::string reason;
  GPUVET_FIELDS(subject, gpus, reason)
};

}  // namespace gpuvet
