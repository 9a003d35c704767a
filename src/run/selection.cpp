#include "run/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "verdict/core/policy.hpp"

namespace gpuvet::run {
namespace {

/// A name that is a check's own stands for no group.
bool names_check(const std::vector<CheckSpec>& catalog, std::string_view name, const std::string& id) {
  const auto wanted = lower(trim(name));
  return id == wanted || (id.starts_with(wanted + ".") && std::ranges::count(catalog, wanted, &CheckSpec::id) == 0);
}

/// The GPUs of one card that a name stands for; none where it fits no card, or several.
std::vector<const Gpu*> gpus_named(const std::vector<Gpu>& gpus, std::string_view name) {
  const auto wanted = lower(trim(name));
  const auto begins = [&](const Text& uuid) {
    return wanted.size() > 4 && lower(uuid.value_or("")).starts_with(wanted);
  };
  std::vector<const Gpu*> found;
  for (const auto& gpu : gpus) {
    // nvidia-smi writes the PCI domain with eight digits, and lspci with none.
    const auto pci = "0000" + gpu.pci.value_or("");
    if (wanted == std::to_string(gpu.index) || begins(gpu.uuid) || (gpu.mig && begins(gpu.mig->card_uuid)) ||
        (contains(wanted, ":") && contains(wanted, ".") && pci.ends_with(wanted))) {
      found.push_back(&gpu);
    }
  }
  if (!found.empty()) return found.front()->index == found.back()->index ? found : std::vector<const Gpu*>{};
  // A GPU that did not answer has no UUID to match. It may be the one meant, and must not slip out of the verdict.
  for (const auto& gpu : gpus) {
    if (wanted.starts_with("gpu-") && gpu.selected && !gpu.uuid.known()) found.push_back(&gpu);
  }
  return found;
}

void keep_only(std::vector<Gpu>& gpus, const std::set<const Gpu*>& kept) {
  for (auto& gpu : gpus) gpu.selected = gpu.selected && kept.contains(&gpu);
}

}  // namespace

Request plan_checks(const std::vector<CheckSpec>& catalog, Level level, const std::vector<std::string>& only,
                    const std::vector<std::string>& skip, const std::optional<std::string>& disk) {
  const auto any_names_check = [&](const std::vector<std::string>& names, const std::string& id) {
    return std::ranges::any_of(names, [&](const auto& name) { return names_check(catalog, name, id); });
  };
  for (const auto* names : {&only, &skip}) {
    for (const auto& name : *names) {
      if (std::ranges::none_of(catalog, [&](const auto& spec) { return names_check(catalog, name, spec.id); })) {
        throw InputError(fmt::format("there is no check \"{}\"; gpuvet list shows them", name));
      }
    }
  }
  Request request{.level = level, .disk = disk};
  for (const auto& spec : catalog) {
    const bool needs_disk = verdict::policy_of(spec.id).needs_disk;
    if (needs_disk && !disk && any_names_check(only, spec.id))
      throw InputError(spec.id + " needs a folder on that disk: --disk DIR");
    const bool asked_for = only.empty() ? spec.level <= level : any_names_check(only, spec.id);
    const bool wanted = needs_disk ? disk.has_value() : asked_for;
    if (!wanted || any_names_check(skip, spec.id)) continue;
    if (level == Level::passive && spec.loads_gpu()) {
      throw InputError(fmt::format("{} loads the GPU, which --level passive rules out", spec.id));
    }
    request.checks.push_back(spec.id);
    if (needs_disk || verdict::policy_of(spec.id).required_at == level) request.required.push_back(spec.id);
  }
  if (request.checks.empty()) throw InputError("--only and --skip leave no check to run");
  if (level == Level::burn) request.burn_seconds = 600;
  if (!only.empty()) request.required = request.checks;
  return request;
}

bool needs_cuda_order(const std::vector<Gpu>& gpus, std::string_view visible_devices) {
  const auto entries = split(visible_devices, ',');
  const auto is_number = [](const auto& entry) { return entry.find_first_not_of("0123456789") == std::string::npos; };
  const auto is_odd = [&](const Gpu& gpu) {
    return gpu.mig || gpu.name.value_or("") != gpus.front().name.value_or("");
  };
  return std::ranges::any_of(entries, is_number) && std::ranges::any_of(gpus, is_odd);
}

void keep_visible(std::vector<Gpu>& gpus, std::string_view visible_devices) {
  // CUDA counts only the GPUs that this process may open.
  std::vector<int> open_cards;
  for (const auto& gpu : gpus) {
    if (gpu.selected && (open_cards.empty() || open_cards.back() != gpu.index)) open_cards.push_back(gpu.index);
  }
  std::set<const Gpu*> kept;
  for (auto entry : split(visible_devices, ',')) {
    if (entry.size() < 4 && entry.find_first_not_of("0123456789") == std::string::npos) {
      if (std::stoul(entry) >= open_cards.size()) break;
      entry = std::to_string(open_cards[std::stoul(entry)]);
    }
    const auto named = gpus_named(gpus, entry);
    if (named.empty()) break;
    kept.insert(named.begin(), named.end());
  }
  keep_only(gpus, kept);
}

void keep_listed(std::vector<Gpu>& gpus, const std::vector<Gpu>& cuda_gpus) {
  std::set<const Gpu*> kept;
  for (const auto& listed : cuda_gpus) {
    for (const auto& gpu : gpus) {
      if (gpu.id().ends_with(listed.id().substr(3))) kept.insert(&gpu);  // CUDA does not say "MIG" or "GPU"
    }
  }
  keep_only(gpus, kept);
}

void keep_named(std::vector<Gpu>& gpus, const std::vector<std::string>& names) {
  std::set<const Gpu*> kept;
  for (const auto& name : names) {
    const auto named = gpus_named(gpus, name);
    if (named.empty()) {
      throw InputError(fmt::format("--gpus: \"{}\" names no single GPU here; gpuvet info lists them", name));
    }
    if (std::ranges::none_of(named, &Gpu::selected)) {
      throw InputError(fmt::format("--gpus: CUDA_VISIBLE_DEVICES or the scheduler hides GPU {}", name));
    }
    kept.insert(named.begin(), named.end());
  }
  keep_only(gpus, kept);
}

}  // namespace gpuvet::run
