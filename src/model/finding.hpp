// What the verdict says, and the kinds of thing that it can say.
#pragma once

#include <optional>
#include <string>
#include <vector>
#include <array>
#include <bit>

#include "base/fields.hpp"

namespace gpuvet {

/// In rising order of precedence.
GPUVET_ENUM(Verdict, pass, warn, incomplete, fail)
GPUVET_ENUM(Severity, info, warn, fail)

struct FindingKind {
  std::string_view code;
  /// Unless it is only info, it means that something asked for was not tested: the verdict is at best incomplete.
  bool blocks;
  std::string_view meaning;
  std::string_view action;
  bool operator==(const FindingKind& other) const { return code == other.code; }
GPUVET_FIELDS(code, blocks, meaning, action)
};

/// The members of a struct that has only FindingKinds, in order.
template <class Codes>
std::vector<FindingKind> kinds_in(const Codes& codes) {
const auto kinds = std::bit_cast<std::array<FindingKind, sizeof(Codes) / sizeof(FindingKind)>>(codes);
return {kinds.begin(), kinds.end()};
}

struct Finding {
  std::string code;
  Severity severity = Severity::info;
  std::vector<std::string> gpus;
  std::string message, action;
  /// The check whose result it colours.
  std::optional<std::string> check;
  /// In a report on several hosts.
  std::optional<std::vector<std::string>> hosts;
  /// The reason with which the expectation file made info of it.
  std::optional<std::string> waived;
  GPUVET_FIELDS(code, severity, gpus, message, action, check, hosts, waived)
};

}  // namespace gpuvet
