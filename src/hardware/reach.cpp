#include "hardware/reach.hpp"

namespace gpuvet {

bool is_low_power(const GpuModel& model) {
  constexpr int most_watts = 150;
  return model.form == Form::server && model.power_w > 0 && model.power_w <= most_watts;
}

MemoryReach memory_reach(const GpuModel& model, int bus_bits, bool ecc) {
  // The order is read, write, copy and triad. Where a class has no published triad, it has its copy's share.
  if (model.capability == 121) return {{0.78, 0.65, 0.72, 0.72}, "GB10: bandwidth tests of DGX Spark owners"};
  if (bus_bits > widest_gddr_bits || (bus_bits == 0 && model.is_module()))
    return {{0.78, 0.85, 0.79, 0.83}, "HBM: Azure/AI-benchmarking-guide, BabelStream, OpenCL-Benchmark"};
  if (ecc) return {{0.74, 0.55, 0.69, 0.69}, "GDDR with ECC: FluidX3D, OpenCL-Benchmark"};
  if (model.is_mobile() || model.form == Form::mining)
    return {{0.65, 0.65, 0.65, 0.65}, "laptops and mining cards: FluidX3D"};
  if (model.capability == 86) return {{0.83, 0.82, 0.84, 0.84}, "Ampere's GDDR: FluidX3D"};
  return {{0.82, 0.82, 0.81, 0.81}, "GDDR: FluidX3D, clpeak, OpenCL-Benchmark"};
}

TensorReach tensor_reach(const GpuModel& model) {
  constexpr std::string_view sources = "zzc0721/torch-performance-test-data, stas00/ml-engineering, gpu-fryer";
  // At half rate, the tensor cores are easy to keep busy and draw little power. The oldest are the hardest to feed.
  const bool half_rate = model.tensor.fp16.operations <= 512;
  const double full_rate_work = model.capability < 80 ? 0.66 : 0.74;
  const double work = half_rate ? 0.82 : full_rate_work;
  // A laptop's clock is its maker's choice. A T4 at its base clock gives a third of its peak.
  if (model.is_mobile()) return {work, 0.58, sources};
  if (is_low_power(model)) return {0.66, 0.28, sources};
  if (model.form == Form::geforce && half_rate) return {work, 0.90, sources};
  if (model.is_module() && model.capability >= 90) {
    if (model.tensor.fp16.operations <= 1024) return {work, 0.78, sources};
    return {work, model.capability == 90 ? 0.58 : 0.54, sources};
  }
  if (model.is_module()) return {work, model.capability == 80 ? 0.75 : 0.66, sources};
  return {work, model.form == Form::server && model.capability >= 90 ? 0.48 : 0.58, sources};
}

}  // namespace gpuvet
