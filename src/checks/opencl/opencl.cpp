#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "base/statistics.hpp"
#include "checks/opencl/rates.hpp"

namespace gpuvet::checks {

std::size_t ClBench::size_by_time(std::size_t least, std::size_t most,
                                  const std::function<double(std::size_t)>& round) {
  constexpr double enough_seconds = 0.004;
  round(least);  // a driver may compile at the first launch
  auto size = least;
  while (size < most && round(size) < enough_seconds) size *= 2;
  return size;
}

void ClBench::record(const char* name, double amount, const std::function<double(gpu::Tally&, bool)>& round) const {
  gpu::Timing timing;
  timing.seconds = median(
      {round(timing.tally, false), round(timing.tally, false), round(timing.tally, context.plant() == Plant::wrong)});
  if (timing.seconds <= 0) throw ClError("the device's timer did not advance");
  context.record(name, amount / timing.seconds, timing.tally, params);
  context.progress();
}

namespace {

void measure_cl_device(Context& context, const os::Library& loader, const ClDevice& device, const Params& params) {
  const ClBench bench{context, device, {loader, device}, params};
  measure_cl_arithmetic(bench);
  measure_cl_memory(bench);
}

void measure_own_gpu(Context& context) {
  // Containers often have NVIDIA's driver without its ICD file. Naming it also keeps other vendors' drivers out of
  // this process. The first is ocl-icd's variable, and the second that of Khronos's loader.
  for (const char* name : {"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"}) setenv(name, "libnvidia-opencl.so.1", 1);
  const auto loader = load_opencl();
  const auto devices = list_cl_devices(loader, false);
  const auto& gpu = context.gpu();
  auto own = std::ranges::find_if(
      devices, [&](const ClDevice& device) { return !device.uuid.empty() && gpu.id().ends_with(device.uuid); });
  if (own == devices.end() && gpu.pci.known()) own = std::ranges::find(devices, *gpu.pci, &ClDevice::pci);
  if (own == devices.end())
    throw Skip("NVIDIA's OpenCL driver, libnvidia-opencl.so.1, is missing or does not show this GPU");
  try {
    measure_cl_device(context, loader, *own, {});
  } catch (const ClError& error) {
    // This process already holds a CUDA context, and in those modes the driver may refuse OpenCL one of its own.
    const bool restricted =
        gpu.mig || gpu.usage.compute_mode.value_or(ComputeMode::shared) != ComputeMode::shared ||
        std::ranges::count(gpu.usage.processes.value_or({}), ProcessKind::mps_server, &GpuProcess::kind) > 0;
    if (!restricted || !context.result().metrics.empty()) throw;
    throw Skip(fmt::format("under MIG, MPS or exclusive mode: {}", error.what()));
  }
}

void measure_other_devices(Context& context) {
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  const auto loader = load_opencl();
  int number = 0;
  for (const auto& device : list_cl_devices(loader, context.command().request.opencl_cpu)) {
    if (!device.nvidia)
      measure_cl_device(context, loader, device, {{"device", fmt::format("{}: {}", number++, device.name)}});
  }
  if (number == 0) throw Skip("OpenCL shows no device but NVIDIA's");
}

void run_opencl(Context& context) { (context.gpu().cuda.known() ? measure_own_gpu : measure_other_devices)(context); }

}  // namespace

Check opencl() {
  CheckSpec spec{.id = "opencl",
                 .summary = "Arithmetic, memory and transfer rates through OpenCL, on other vendors' GPUs too",
                 .level = Level::standard,
                 .scope = Scope::devices,
                 .needs = {"OpenCL"}};
  for (const char* name : {"fp64", "fp32", "fp16"}) spec.metrics.push_back({name, "TFLOP/s"});
  for (const char* name : {"int64", "int32", "int16", "int8"}) spec.metrics.push_back({name, "TOP/s"});
  for (const char* name :
       {"coalesced_read", "coalesced_write", "strided_read", "strided_write", "send", "receive", "both"}) {
    spec.metrics.push_back({name, "GB/s"});
  }
  return {spec, run_opencl};
}

}  // namespace gpuvet::checks
