#include "doctor/rules/rules.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "doctor/codes.hpp"
#include "doctor/frameworks.hpp"
#include "verdict/rules/rules.hpp"

namespace gpuvet::doctor {
namespace {

/// The worst finding that bears on a package: its own, its PyTorch's, or the driver's.
const Finding* worst_for(const UsedPackage& package, const Environment& environment) {
  const auto found = std::ranges::find_if(environment.judgement.findings, [&](const Finding& finding) {
    const bool of_torch = package.extends_torch && framework_of(environment.packages[0]) == &pytorch() &&
                          contains(finding.parts, environment.packages[0].name);
    return finding.parts.empty()
               ? finding.severity == Severity::fail
               : finding.severity > Severity::info && (of_torch || contains(finding.parts, package.name));
  });
  return found == environment.judgement.findings.end() ? nullptr : &*found;
}

Outlook outlook_of(const UsedPackage& package, const Finding* worst, const Environment& environment) {
  const bool ran = package.trial && package.trial->passed;
  if (package.framework && !package.cuda) return Outlook::cpu_only;
  if (worst != nullptr && !ran && (worst->severity == Severity::fail || worst->code == code.package_cpu_only.code))
    return Outlook::fails;
  if (worst != nullptr) return Outlook::at_risk;
  return ran || (environment.driver_cuda() && !environment.capabilities().empty()) ? Outlook::runs : Outlook::unknown;
}

void judge_trial(const UsedPackage& package, const Environment& facts, Causes& causes) {
  if (!package.trial->passed && package.outlook != Outlook::fails) {
    causes.add({.kind = code.trial_failed,
                .severity = Severity::fail,
                .message = package.trial->outcome,
                .packages = {package.name}});
  }
  for (const auto& library : facts.libraries) {
    if (!library.used || !contains(library.packages, package.name) ||
        contains(package.trial->mapped, library.used->path))
      continue;
    for (const auto& other : library.others) {
      if (!contains(package.trial->mapped, other.path)) continue;
      causes.add({code.trial_differs,
                  Severity::info,
                  fmt::format("{} loaded {}, and not {}", package.name, other.path, library.used->path),
                  package.name,
                  library.name,
                  {package.name}});
    }
  }
}

}  // namespace

Environment judge(Environment environment) {
  Causes causes(environment);
  for (const auto rules : {judge_driver, judge_packages, judge_libraries, judge_device_code, judge_compilers})
    rules(environment, causes);
  const auto conclude = [&] {
    verdict::Findings findings;
    if (!environment.forward_compatibility) verdict::judge_driver_versions(environment.software, findings);
    causes.add_to(findings);
    environment.judgement = findings.judgement();
    for (auto& package : environment.packages) {
      const Finding* worst = worst_for(package, environment);
      package.outlook = outlook_of(package, worst, environment);
      if (worst != nullptr) package.reason = worst->code;
    }
  };
  // A trial that fails as predicted is no second cause.
  conclude();
  for (const auto& package : environment.packages) {
    if (package.trial) judge_trial(package, environment, causes);
  }
  conclude();

  return environment;
}

}  // namespace gpuvet::doctor
