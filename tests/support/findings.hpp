// Lets a test compare the findings of a report with short strings.
#pragma once

#include <gmock/gmock.h>

#include "verdict/judge.hpp"
#include "verdict/rules/cluster/cluster.hpp"

namespace gpuvet::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Each finding as "severity code name...". The names are its hosts if it has any, or else its GPUs, or else its parts.
inline std::vector<std::string> findings_in(const Judgement& judgement) {
  std::vector<std::string> lines;
  for (const auto& finding : judgement.findings) {
    auto& line = lines.emplace_back(std::string(name_of(finding.severity)) + " " + finding.code);
    for (const auto& name : finding.hosts.value_or(finding.gpus.empty() ? finding.parts : finding.gpus))
      line += " " + name.substr(name.rfind('-') + 1);
  }
  return lines;
}

template <class AnyReport>
std::vector<std::string> findings_of(const AnyReport& report) {
  return findings_in(verdict::judge(report).judgement);
}

template <class AnyReport>
std::string first_message(const AnyReport& report) {
  return verdict::judge(report).judgement.findings.at(0).message;
}

}  // namespace gpuvet::test
