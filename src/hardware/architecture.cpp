#include "hardware/architecture.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "base/text.hpp"

namespace gpuvet {
namespace {

// In both tables 0 is unknown or absent, and a negative entry is unconfirmed. The first row that matches wins, so a
// row with a product word stands before its architecture's general row.

struct VectorRow {
  int capability;
  std::string_view product;
  int fp64, fp32, fp16, int32;  // multiply-adds
};

constexpr auto vector_rows = std::to_array<VectorRow>({
    {70, "", 32, 64, 128, -64},
    {75, "", 2, 64, 128, 64},
    {80, "", 32, 64, 256, 64},
    {86, "", 2, 128, 128, 64},
    {87, "", 0, -128, 0, 0},
    {89, "", 2, 128, 128, 64},
    {90, "H20", 0, 128, 256, 64},
    {90, "H800", 0, 128, 256, 64},
    {90, "", 64, 128, 256, 64},
    {100, "", 64, 128, 128, 64},
    {103, "", 2, 128, 128, 64},
    {110, "", 0, -128, 0, 0},
    {120, "", 2, 128, 128, 64},
    {121, "", 2, 128, 128, 64},
});

struct TensorRow {
  int capability;
  std::string_view product;
  int tf32, fp16, fp8, int8, fp64;  // dense operations, accumulating in FP32; BF16 equals FP16
};

// On 7.5, 8.6, 8.9 and 12.0 the rate depends on the product, so a product with no row has no expectation.
constexpr auto tensor_rows = std::to_array<TensorRow>({
    {70, "", 0, 1024, 0, 0, 0},
    {75, "T4", 0, 1024, 0, 2048, 0},
    {75, "RTX", 0, -512, 0, -2048, 0},
    {80, "", 1024, 2048, 0, 4096, 128},
    {86, "A40", 512, 1024, 0, 2048, 0},
    {86, "GeForce", -256, -512, 0, -2048, 0},
    {89, "L40S", 512, 1024, 2048, 2048, 0},
    {89, "L4", 512, 1024, 2048, 2048, 0},
    {89, "L40", 256, 512, 1024, 1024, 0},
    {89, "GeForce", 256, 512, 1024, 2048, 0},
    {90, "H20", -512, -1024, -2048, -2048, 0},
    {90, "H800", 2048, 4096, 8192, 8192, 0},
    {90, "", 2048, 4096, 8192, 8192, 256},
    {100, "", 4096, 8192, 16384, 16384, 128},
    {103, "", 4096, 8192, 16384, -512, -4},
    {120, "GeForce", 256, 512, 1024, 2048, 0},
    {120, "6000", 512, 1024, -2048, -2048, 0},
});

template <class Rows>
auto find_row(const Rows& rows, int capability, std::string_view product) {
  return std::ranges::find_if(rows, [&](const auto& row) {
    return row.capability == capability && (row.product.empty() || product_is(product, row.product));
  });
}

std::optional<ClockRate> clock_rate(int entry) {
  if (entry == 0) return std::nullopt;
  return ClockRate{static_cast<double>(std::abs(entry)), entry > 0};
}

}  // namespace

bool product_is(std::string_view product, std::string_view word) {
  auto name = lower(product);
  std::ranges::replace(name, '-', ' ');
  return contains(split(name, ' '), lower(word));
}

std::optional<ClockRate> vector_rate(int capability, std::string_view product, std::string_view type) {
  const auto* row = find_row(vector_rows, capability, product);
  if (row == vector_rows.end()) return std::nullopt;
  if (type == "fp64") return clock_rate(2 * row->fp64);
  if (type == "fp32") return clock_rate(2 * row->fp32);
  if (type == "fp16") return clock_rate(2 * row->fp16);
  if (type == "int32") return clock_rate(2 * row->int32);
  return std::nullopt;
}

std::optional<ClockRate> tensor_rate(int capability, std::string_view product, std::string_view type) {
  const auto* row = find_row(tensor_rows, capability, product);
  if (row == tensor_rows.end()) return std::nullopt;
  if (type == "tf32") return clock_rate(row->tf32);
  if (type == "fp16" || type == "bf16") return clock_rate(row->fp16);
  if (type == "fp8") return clock_rate(row->fp8);
  if (type == "int8") return clock_rate(row->int8);
  if (type == "fp64") return clock_rate(row->fp64);
  return std::nullopt;
}

}  // namespace gpuvet
