#include "model/node.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpuvet {

const Gpu* Node::find_gpu(std::string_view id) const {
  const auto found = std::ranges::find(gpus, id, &Gpu::id);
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
  if (!gpu->mig) return fmt::format("GPU {}", gpu->index);
  const auto earlier = std::count_if(gpus.data(), gpu, [&](const Gpu& other) { return other.index == gpu->index; });
  return fmt::format("GPU {}.{}", gpu->index, earlier);
}

}  // namespace gpuvet
