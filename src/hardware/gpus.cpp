#include "hardware/gpus.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gpuvet {

namespace {

using Tensor = TensorTypes<ClockRate>;

// The shares of the built-in kernel are those of examples/h100-built-in.json.
constexpr auto architectures = std::to_array<Architecture>({
{.capability = 70, .vector = {{64}, {128}, {256}, {128, false}}, .tensor = {{}, {1024}}, .nvlink_gb_per_s = 25},
{.capability = 75, .vector = {{4}, {128}, {256}, {128}}, .nvlink_gb_per_s = 25},
{.capability = 80, .vector = {{64}, {128}, {512}, {128}}, .tensor = {{1024}, {2048}, {}, {4096}, {128}}, .nvlink_gb_per_s = 25},
{.capability = 86, .vector = {{4}, {256}, {256}, {128}}, .nvlink_gb_per_s = 14.0625},
{.capability = 87, .vector = {{}, {256, false}}, .nvlink_gb_per_s = 25},
{.capability = 89, .vector = {{4}, {256}, {256}, {128}}, .nvlink_gb_per_s = 25},
{.capability = 90, .vector = {{128}, {256}, {512}, {128}}, .tensor = {{2048}, {4096}, {8192}, {8192}, {256}}, .nvlink_gb_per_s = 25, .built_in = {0.37, 0.52, 0, 0.38, 0.46}},
{.capability = 100, .vector = {{128}, {256}, {256}, {128}}, .tensor = {{4096}, {8192}, {16384}, {16384}, {128}}, .nvlink_gb_per_s = 50, .needs_tcgen05 = true},
{.capability = 103, .vector = {{4}, {256}, {256}, {128}}, .tensor = {{4096}, {8192}, {16384}, {512, false}, {4, false}}, .nvlink_gb_per_s = 50, .needs_tcgen05 = true},
{.capability = 110, .vector = {{}, {256, false}}, .needs_tcgen05 = true},
{.capability = 120, .vector = {{4}, {256}, {256}, {128}}},
{.capability = 121, .vector = {{4}, {256}, {256}, {128}}},
});

// The first row that fits wins. The measured shares are those of examples/h100.json and examples/h200.json.
constexpr auto models = std::to_array<GpuModel>({
{.name = "NVIDIA H100 80GB HBM3", .capability = 90, .measured = {{{0.957, 0.985, 0.905, 0.917}, {0.99, 0.99, 0.985, 0.99}}}},
{.name = "NVIDIA H200", .capability = 90, .measured = {{{0.959, 0.978, 0.89, 0.913}, {0.99, 0.99, 0.985, 0.99}}}},
{.word = "T4", .capability = 75, .tensor = Tensor{{}, {1024}, {}, {2048}}, .sold_for_x8 = true},
{.word = "RTX", .capability = 75, .tensor = Tensor{{}, {512, false}, {}, {2048, false}}},
{.word = "A800", .capability = 80, .cut_nvlinks = true},
{.word = "A40", .capability = 86, .tensor = Tensor{{512}, {1024}, {}, {2048}}},
{.word = "GeForce", .capability = 86, .tensor = Tensor{{256, false}, {512, false}, {}, {2048, false}}},
{.word = "L40S", .capability = 89, .tensor = Tensor{{512}, {1024}, {2048}, {2048}}},
{.word = "L4", .capability = 89, .tensor = Tensor{{512}, {1024}, {2048}, {2048}}},
{.word = "L40", .capability = 89, .tensor = Tensor{{256}, {512}, {1024}, {1024}}},
{.word = "GeForce", .capability = 89, .tensor = Tensor{{256}, {512}, {1024}, {2048}}},
{.word = "H20", .capability = 90, .tensor = Tensor{{512, false}, {1024, false}, {2048, false}, {2048, false}}, .cut_fp64 = true},
{.word = "H800", .capability = 90, .cut_fp64 = true, .cut_nvlinks = true},
{.word = "B200", .capability = 100, .bus_bits = 7680},
{.word = "GeForce", .capability = 120, .tensor = Tensor{{256}, {512}, {1024}, {2048}}},
{.word = "6000", .capability = 120, .tensor = Tensor{{512}, {1024}, {2048, false}, {2048, false}}},
});

struct DeviceRange {
  unsigned first, last;
  int capability;
};

// Each chip has a block of ids.
constexpr auto device_ranges = std::to_array<DeviceRange>({{0x1340, 0x13bf, 50},
                                                           {0x13c0, 0x143f, 52},
                                                           {0x15f0, 0x15ff, 60},
                                                           {0x17c0, 0x17ff, 52},
                                                           {0x1b00, 0x1d7f, 61},
                                                           {0x1d80, 0x1dff, 70},
                                                           {0x1e00, 0x1fff, 75},
                                                           {0x2080, 0x20ff, 80},
                                                           {0x2180, 0x21ff, 75},
                                                           {0x2200, 0x227f, 86},
                                                           {0x2300, 0x237f, 90},
                                                           {0x2400, 0x25ff, 86},
                                                           {0x2680, 0x28ff, 89},
                                                           {0x2900, 0x297f, 100},
                                                           {0x2b80, 0x2dff, 120},
                                                           {0x2f00, 0x2f7f, 120},
                                                           {0x3180, 0x31ff, 103}});

/// As a whole word, so that L40 does not match L40S.
bool has_word(std::string_view name, std::string_view word) {
auto text = lower(name);
std::ranges::replace(text, '-', ' ');
return contains(split(text, ' '), lower(word));
}

}  // namespace

const GpuModel& gpu_model(std::string_view name, int capability) {
static constexpr GpuModel blank;
const auto* row = std::ranges::find_if(models, [&](const GpuModel& model) {
return (capability == 0 || model.capability == capability) && (model.word.empty() ? model.name == name : has_word(name, model.word));
});
return row == models.end() ? blank : *row;
}

Architecture architecture_of(std::string_view name, int capability) {
const auto* row = std::ranges::find(architectures, capability, &Architecture::capability);
if (row == architectures.end()) return {};
auto own = *row;
const auto& model = gpu_model(name, capability);
own.tensor = model.tensor.value_or(own.tensor);
if (model.cut_fp64) own.vector.fp64 = own.tensor.fp64 = {};
return own;
}

std::optional<int> capability_of_device(unsigned device) {
  const auto* range = std::ranges::find_if(
      device_ranges, [&](const DeviceRange& ids) { return ids.first <= device && device <= ids.last; });
  return range == device_ranges.end() ? std::nullopt : std::optional(range->capability);
}

bool is_geforce(std::string_view name) { return has_word(name, "GeForce"); }

}  // namespace gpuvet
