#include "simulation/memory.hpp"
#include <vector>

namespace gpuvet::simulation {

namespace {

std::uintptr_t number(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

}  // namespace

Memory::Runs::iterator Memory::cut_at(std::uintptr_t address) {
  const auto holder = std::prev(runs_.upper_bound(address));
  return runs_.emplace(address, holder->second.from(address - holder->first)).first;
}

void Memory::write(const void* address, std::size_t bytes, Content content) {
  const auto end = cut_at(number(address) + bytes);
  runs_.erase(cut_at(number(address)), end);
  runs_.emplace(number(address), content);
}

void Memory::copy(const void* to, const void* from, std::size_t bytes) {
  const auto end = cut_at(number(from) + bytes);
  const std::vector<std::pair<std::uintptr_t, Content>> moved(cut_at(number(from)), end);
  write(to, bytes, garbage);
  for (const auto& [start, content] : moved) runs_[start - number(from) + number(to)] = content;
}

std::size_t Memory::differing(const void* address, std::size_t bytes, Content expected) {
  std::size_t wrong = 0;
  const auto end = cut_at(number(address) + bytes);
  for (auto run = cut_at(number(address)); run != end; ++run) {
    if (run->second != expected.from(run->first - number(address))) wrong += std::next(run)->first - run->first;
  }
  return wrong;
}

Content Memory::read(const void* address, std::size_t bytes) {
  const auto first = cut_at(number(address))->second;
  return differing(address, bytes, first) == 0 ? first : garbage;
}

}  // namespace gpuvet::simulation
