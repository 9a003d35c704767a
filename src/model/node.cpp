#include "model/node.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace gpuvet {

Count Gpu::active_nvlinks() const {
  if (!nvlinks.known()) return nvlinks.why();
  for (const auto& link : *nvlinks) {
    if (link.unread) return Unknown::parse(*link.unread);
  }
  return std::ranges::count_if(*nvlinks, &NvLink::active);
}

void tell_apart(std::vector<Gpu>& gpus) {
  for (const auto name : {&Gpu::uuid, &Gpu::pci}) {
    std::map<std::string, std::set<int>> cards;
    for (const auto& gpu : gpus) cards[(gpu.*name).value_or("")].insert(gpu.index);
    for (auto& gpu : gpus) {
      if ((gpu.*name).known() && cards[*(gpu.*name)].size() > 1)
        gpu.*name = Unknown{Absence::error, "several GPUs have the same"};
    }
  }
}

int Node::cards() const {
  std::set<int> numbers;
  for (const auto& gpu : gpus) numbers.insert(gpu.index);
  return static_cast<int>(numbers.size());
}

const Gpu* Node::find_gpu(std::string_view id) const {
  const auto found = std::ranges::find_if(gpus, [&](const Gpu& gpu) { return gpu.has_id(id); });
  return found == gpus.end() ? nullptr : &*found;
}

const PciFunction* Node::find_function(std::string_view address) const {
  if (!pci.known()) return nullptr;
  const auto found = std::ranges::find(*pci, address, &PciFunction::address);
  return found == pci->end() ? nullptr : &*found;
}

std::string Node::label(std::string_view id) const {
  const Gpu* gpu = find_gpu(id);
  if (gpu == nullptr) return std::string(id);
  if (!gpu->has_number()) return "GPU " + gpu->pci.value_or(gpu->id());
  if (!gpu->mig) return fmt::format("GPU {}", gpu->index);
  const auto earlier = std::count_if(gpus.data(), gpu, [&](const Gpu& other) { return other.index == gpu->index; });
  return fmt::format("GPU {}.{}", gpu->index, earlier);
}

}  // namespace gpuvet
