#include "hardware/compatibility.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "base/text.hpp"

namespace gpuvet {
namespace {

constexpr auto driver_branches = std::to_array<std::pair<int, CudaVersion>>(
    {{410, {10, 0}}, {418, {10, 1}}, {440, {10, 2}}, {450, {11, 0}}, {455, {11, 1}}, {460, {11, 2}}, {465, {11, 3}},
     {470, {11, 4}}, {495, {11, 5}}, {510, {11, 6}}, {515, {11, 7}}, {520, {11, 8}}, {525, {12, 0}}, {530, {12, 1}},
     {535, {12, 2}}, {545, {12, 3}}, {550, {12, 4}}, {555, {12, 5}}, {560, {12, 6}}, {565, {12, 7}}, {570, {12, 8}},
     {575, {12, 9}}, {580, {13, 0}}, {590, {13, 1}}, {595, {13, 2}}, {610, {13, 3}}, {615, {13, 4}}, {620, {13, 5}}});

}  // namespace

std::vector<int> version_numbers(std::string_view version) {
  std::vector<int> numbers;
  for (const auto& part : split(version, '.'))
    std::from_chars(part.data(), part.data() + part.size(), numbers.emplace_back());
  return numbers;
}

std::strong_ordering compare_versions(std::string_view one, std::string_view other) {
  auto first = version_numbers(one);
  auto second = version_numbers(other);
  first.resize(std::min(first.size(), second.size()));
  second.resize(first.size());
  return first <=> second;
}

CudaVersion CudaVersion::of(std::string_view version) {
  auto numbers = version_numbers(version);
  numbers.resize(2);
  return {numbers[0], numbers[1]};
}

std::string CudaVersion::text() const { return std::to_string(major) + "." + std::to_string(minor); }

CudaVersion cuda_of_driver(std::string_view driver) {
  CudaVersion newest{9, 2};
  for (const auto& [branch, cuda] : driver_branches) {
    if (branch <= CudaVersion::of(driver).major) newest = cuda;
  }
  return newest;
}

int driver_for(CudaVersion cuda) {
  const auto* found = std::ranges::find_if(driver_branches, [&](const auto& entry) { return entry.second >= cuda; });
  return found == driver_branches.end() ? driver_branches.back().first + 5 : found->first;
}

CudaVersion cuda_of_ptx(int isa) {
  if (isa < 70) return {10, std::max(0, isa - 63)};
  // CUDA 12.6 kept PTX 8.5.
  return {isa / 10 + 4, isa % 10 + (isa >= 86 && isa < 90 ? 1 : 0)};
}

CudaVersion first_toolkit_for(int capability) {
  const std::map<int, CudaVersion> firsts{
      {75, {10, 0}},  {80, {11, 0}},  {86, {11, 1}},  {87, {11, 4}},  {88, {13, 0}},  {89, {11, 8}},  {90, {11, 8}},
      {100, {12, 8}}, {101, {12, 8}}, {103, {12, 9}}, {107, {13, 4}}, {110, {13, 0}}, {120, {12, 8}}, {121, {12, 9}}};
  return firsts.contains(capability) ? firsts.at(capability) : CudaVersion{9, 0};
}

std::optional<CudaVersion> toolkit_that_drops(int capability) {
  if (capability >= 75 && capability != 101) return std::nullopt;
  if (capability < 35) return CudaVersion{11, 0};
  return CudaVersion{capability < 50 ? 12 : 13, 0};
}

bool CodeImage::runs_on(int capability) const {
  if (suffix == "a") return capability == arch;
  return capability >= arch && ((ptx && suffix.empty()) || capability / 10 == arch / 10);
}

std::vector<std::string> architectures_of(const DeviceCode& code, bool ptx) {
  std::set<CodeImage> distinct;
  for (const auto& [images, containers] : code) {
    for (const auto& image : images) {
      if (image.ptx == ptx) distinct.insert({ptx, image.arch, image.suffix});
    }
  }
  std::vector<std::string> names(distinct.size());
  std::ranges::transform(distinct, names.begin(), &CodeImage::name);
  return names;
}

}  // namespace gpuvet
