#include "worker/cuda_facts.hpp"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include "base/text.hpp"
#include "gpu/error.hpp"
#include "hardware/gpus.hpp"
#include "inventory/pci/tree.hpp"

namespace gpuvet::worker {
namespace {

std::string uuid_text(const cudaUUID_t& uuid) {
  std::string text = "GPU";
  for (int at = 0; at < 16; ++at) {
    if (at == 0 || at == 4 || at == 6 || at == 8 || at == 10) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(uuid.bytes[at]));
  }
  return text;
}

CudaFacts cuda_facts(int device, const cudaDeviceProp& properties) {
  const auto attribute = [&](cudaDeviceAttr which) {
    int value = 0;
    gpu::check(cudaDeviceGetAttribute(&value, which, device), "reading an attribute");
    return value;
  };
  const auto size = [](std::size_t bytes) { return static_cast<std::int64_t>(bytes); };

  CudaFacts facts;
  facts.major = properties.major;
  facts.minor = properties.minor;
  facts.multiprocessors = properties.multiProcessorCount;
  facts.cores_per_multiprocessor = Unknown{Absence::not_supported, "this architecture is newer than gpuvet"};
  if (const auto rate = architecture_of({}, facts.capability()).vector.fp32; rate.operations > 0) {
    facts.cores_per_multiprocessor = static_cast<std::int64_t>(rate.operations / 2);
  }
  facts.cores = facts.cores_per_multiprocessor.map([&](auto each) { return each * facts.multiprocessors; });
  facts.clock_mhz = attribute(cudaDevAttrClockRate) / 1000;
  facts.global_memory_bytes = size(properties.totalGlobalMem);
  facts.memory_clock_mhz = attribute(cudaDevAttrMemoryClockRate) / 1000;
  facts.bus_bits = properties.memoryBusWidth;
  facts.integrated = properties.integrated != 0;
  facts.peak_bandwidth_gb_per_s = 2.0 * static_cast<double>(facts.memory_clock_mhz * facts.bus_bits) / 8000;
  if (facts.integrated || *facts.peak_bandwidth_gb_per_s <= 0) {
    facts.peak_bandwidth_gb_per_s = Unknown{Absence::not_supported, "the attributes do not describe shared memory"};
  }
  facts.l2_bytes = properties.l2CacheSize;
  facts.shared_per_block_bytes = size(properties.sharedMemPerBlock);
  facts.shared_per_block_optin_bytes = size(properties.sharedMemPerBlockOptin);
  facts.shared_bank_bytes = 4;  // fixed since Maxwell, and CUDA has deprecated the query
  facts.constant_memory_bytes = size(properties.totalConstMem);
  facts.registers_per_block = properties.regsPerBlock;
  facts.warp_size = properties.warpSize;
  facts.max_pitch_bytes = size(properties.memPitch);
  facts.texture_alignment_bytes = size(properties.textureAlignment);
  facts.max_threads_per_block = properties.maxThreadsPerBlock;
  facts.max_threads_per_multiprocessor = properties.maxThreadsPerMultiProcessor;
  facts.max_block.assign(std::begin(properties.maxThreadsDim), std::end(properties.maxThreadsDim));
  facts.max_grid.assign(std::begin(properties.maxGridSize), std::end(properties.maxGridSize));
  facts.copy_engines = properties.asyncEngineCount;
  facts.copy_overlap = properties.asyncEngineCount > 0;
  facts.concurrent_kernels = properties.concurrentKernels != 0;
  facts.kernel_time_limit = attribute(cudaDevAttrKernelExecTimeout) != 0;
  facts.host_mapping = properties.canMapHostMemory != 0;
  facts.unified_addressing = properties.unifiedAddressing != 0;
  facts.ecc = properties.ECCEnabled != 0;
  facts.tcc = properties.tccDriver != 0;
  return facts;
}

}  // namespace

std::string cuda_runtime_version() { return cuda_version_text(CUDART_VERSION); }

std::vector<Gpu> list_cuda_gpus() {
  int count = 0;
  gpu::check(cudaGetDeviceCount(&count), "starting CUDA");
  std::vector<Gpu> gpus(static_cast<std::size_t>(count));
  for (int device = 0; auto& found : gpus) {
    cudaDeviceProp properties{};
    gpu::check(cudaGetDeviceProperties(&properties, device), "reading a GPU's properties");
    found.index = device;
    found.uuid = uuid_text(properties.uuid);
    found.pci = inventory::pci_address(properties.pciDomainID, properties.pciBusID, properties.pciDeviceID);
    found.name = std::string(properties.name);
    found.cuda = cuda_facts(device++, properties);
  }
  return gpus;
}

}  // namespace gpuvet::worker
