// A libnvidia-ml.so.1 that answers from the JSON file that FAKE_NVML names. machine.py writes such files.
//
// An answer's key is the function's name, less "nvml" or "nvmlDeviceGet", and then its selecting arguments, such as
// "ClockInfo:1". The answer is a value, {"error": code}, or {"do": "hang" | "crash"}. With no answer, a function is not
// supported. Some functions are left out, as in an old driver.
#include <nvml.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <span>

#include "support/scenario.hpp"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace {

using gpuvet::Scenario;

Scenario read_scenario() {
  const char* file = std::getenv("FAKE_NVML");
  return Scenario::read(file == nullptr ? "" : file);
}

Scenario& scenario() {
  static Scenario loaded = read_scenario();
  return loaded;
}

Scenario facts(nvmlDevice_t device) { return Scenario::at_address(device); }
nvmlDevice_t handle(Scenario gpu) { return static_cast<nvmlDevice_t>(gpu.address()); }

template <class... Arguments>
std::string key(std::string name, Arguments... arguments) {
  ((name += ":" + std::to_string(arguments)), ...);
  return name;
}

template <class Store>
nvmlReturn_t answer(Scenario answers, const std::string& name, Store store) {
  if (!answers.contains(name)) return NVML_ERROR_NOT_SUPPORTED;
  const Scenario value = answers[name];
  if (value.contains("error")) return value["error"].get<nvmlReturn_t>();
  if (value.contains("do")) {
    static_cast<void>(value["do"] == "crash" ? std::raise(SIGSEGV) : (std::signal(SIGTERM, SIG_IGN), 0));
    sleep(120);
  }
  store(value);
  return NVML_SUCCESS;
}

template <class... Out>
nvmlReturn_t numbers(Scenario answers, const std::string& name, Out*... out) {
  return answer(answers, name, [&](Scenario value) {
    std::size_t index = 0;
    ((*out = (value.is_array() ? value[index++] : value).template get<Out>()), ...);
  });
}

nvmlReturn_t text(Scenario answers, const std::string& name, char* out, unsigned length) {
  return answer(answers, name, [&](Scenario value) {
    static_cast<void>(std::snprintf(out, length, "%s", value.get<std::string>().c_str()));
  });
}

nvmlReturn_t pci(nvmlDevice_t device, const std::string& name, nvmlPciInfo_t* out) {
  return numbers(facts(device), name, &out->domain, &out->bus, &out->device);
}

nvmlReturn_t processes(nvmlDevice_t device, const char* name, unsigned* count, nvmlProcessInfo_t* out) {
  // The first drivers of branch 535 have 8 more bytes in each record.
  const std::size_t record_bytes = sizeof *out + (scenario()["DriverVersion"] == "535.54.03" ? 8 : 0);
  const unsigned room = *count;
  const auto status = answer(facts(device), name, [&](Scenario list) {
    *count = 0;
    // A third item names a file: the process has started once that exists.
    for (const auto& process : list) {
      if (process.size() >= 3 && access(process[2].get<std::string>().c_str(), F_OK) != 0) continue;
      const nvmlProcessInfo_t info{process[0].get<unsigned>(), process[1].get<unsigned long long>(), 0, 0};
      if (*count < room) std::memcpy(reinterpret_cast<char*>(out) + *count * record_bytes, &info, sizeof info);
      ++*count;
    }
  });
  return *count > room ? NVML_ERROR_INSUFFICIENT_SIZE : status;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
#define NUMBER(name, Type) \
  nvmlReturn_t nvmlDeviceGet##name(nvmlDevice_t device, Type* out) { return numbers(facts(device), #name, out); }
#define PAIR(name, Type)                                                             \
  nvmlReturn_t nvmlDeviceGet##name(nvmlDevice_t device, Type* first, Type* second) { \
    return numbers(facts(device), #name, first, second);                             \
  }
#define NUMBER_OF(name, Which, Type)                                              \
  nvmlReturn_t nvmlDeviceGet##name(nvmlDevice_t device, Which which, Type* out) { \
    return numbers(facts(device), key(#name, which), out);                        \
  }
#define TEXT(name)                                                                    \
  nvmlReturn_t nvmlDeviceGet##name(nvmlDevice_t device, char* out, unsigned length) { \
    return text(facts(device), #name, out, length);                                   \
  }
#define PROCESSES(name)                                                                       \
  nvmlReturn_t nvmlDeviceGet##name##RunningProcesses_v3(nvmlDevice_t device, unsigned* count, \
                                                        nvmlProcessInfo_t* out) {             \
    return processes(device, #name, count, out);                                              \
  }

TEXT(Name)
TEXT(UUID)
TEXT(Serial)
TEXT(BoardPartNumber)
TEXT(VbiosVersion)
NUMBER(MinorNumber, unsigned)
NUMBER(MultiGpuBoard, unsigned)
NUMBER(NumaNodeId, unsigned)
NUMBER(VirtualizationMode, nvmlGpuVirtualizationMode_t)
NUMBER(MemoryBusWidth, unsigned)
NUMBER(PowerUsage, unsigned)
NUMBER(EnforcedPowerLimit, unsigned)
NUMBER(PowerManagementDefaultLimit, unsigned)
NUMBER(CurrPcieLinkGeneration, unsigned)
NUMBER(CurrPcieLinkWidth, unsigned)
NUMBER(MaxPcieLinkGeneration, unsigned)
NUMBER(GpuMaxPcieLinkGeneration, unsigned)
NUMBER(MaxPcieLinkWidth, unsigned)
NUMBER(MaxMigDeviceCount, unsigned)
NUMBER(CurrentClocksThrottleReasons, unsigned long long)
NUMBER(PcieReplayCounter, unsigned)
NUMBER(ComputeMode, nvmlComputeMode_t)
NUMBER(DisplayActive, nvmlEnableState_t)
NUMBER(RetiredPagesPendingStatus, nvmlEnableState_t)
PAIR(EccMode, nvmlEnableState_t)
PAIR(MigMode, unsigned)
NUMBER_OF(ClockInfo, nvmlClockType_t, unsigned)
NUMBER_OF(MaxClockInfo, nvmlClockType_t, unsigned)
NUMBER_OF(Temperature, nvmlTemperatureSensors_t, unsigned)
NUMBER_OF(TemperatureThreshold, nvmlTemperatureThresholds_t, unsigned)
NUMBER_OF(NvLinkState, unsigned, nvmlEnableState_t)
NUMBER_OF(NvLinkVersion, unsigned, unsigned)
NUMBER_OF(NvLinkRemoteDeviceType, unsigned, nvmlIntNvLinkDeviceType_t)
PROCESSES(Compute)
PROCESSES(Graphics)
PROCESSES(MPSCompute)

nvmlReturn_t nvmlInit_v2() {
  // In naps, so that a pause does not use the time up.
  for (int nap = 0; nap < scenario().value("InitNaps", 0); ++nap) usleep(50'000);
  return answer(scenario(), "Init", [](Scenario) {});
}

nvmlReturn_t nvmlDeviceValidateInforom(nvmlDevice_t device) {
  return answer(facts(device), "Inforom", [](Scenario) {});
}

nvmlReturn_t nvmlDeviceGetInforomImageVersion(nvmlDevice_t device, char* out, unsigned length) {
  return text(facts(device), "InforomImage", out, length);
}

nvmlReturn_t nvmlDeviceGetGridLicensableFeatures_v4(nvmlDevice_t device, nvmlGridLicensableFeatures_t* out) {
  *out = {.isGridLicenseSupported = 1, .licensableFeaturesCount = 1};
  return numbers(facts(device), "Licensed", &out->gridLicensableFeatures[0].featureState);
}
const char* nvmlErrorString(nvmlReturn_t) { return "a planted error"; }
nvmlReturn_t nvmlSystemGetDriverVersion(char* out, unsigned length) {
  return text(scenario(), "DriverVersion", out, length);
}
nvmlReturn_t nvmlSystemGetCudaDriverVersion(int* out) { return numbers(scenario(), "CudaDriverVersion", out); }
nvmlReturn_t nvmlSystemGetProcessName(unsigned pid, char* out, unsigned length) {
  return text(scenario(), key("ProcessName", pid), out, length);
}
nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* out) {
  return answer(scenario(), "gpus", [&](Scenario gpus) { *out = gpus.size(); });
}
nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* out) {
  scenario() = read_scenario();  // a load may have changed it
  const Scenario gpu = scenario()["gpus"][index];
  return answer(gpu, "Handle", [&](Scenario) { *out = handle(gpu); });
}
nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* out) {
  for (const Scenario gpu : scenario()["gpus"]) {
    if (gpu["UUID"] == uuid) return answer(gpu, "Handle", [&](Scenario) { *out = handle(gpu); });
  }
  return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t* out) {
  return answer(facts(device), key("Mig", index), [&](Scenario instance) { *out = handle(instance); });
}
nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* out) {
  numbers(facts(device), "PciIds", &out->pciDeviceId, &out->pciSubSystemId);
  return pci(device, "PciInfo", out);
}
nvmlReturn_t nvmlDeviceGetC2cModeInfoV(nvmlDevice_t device, nvmlC2cModeInfo_v1_t* out) {
  return numbers(facts(device), "C2cModeInfoV", &out->isC2cEnabled);
}
nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned link, nvmlPciInfo_t* out) {
  return pci(device, key("NvLinkRemotePciInfo", link), out);
}
nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* out) {
  if (out->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  return numbers(facts(device), "MemoryInfo", &out->total, &out->reserved, &out->used);
}
nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* out) {
  return numbers(facts(device), "UtilizationRates", &out->gpu, &out->memory);
}
nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type, nvmlEccCounterType_t counter,
                                         unsigned long long* out) {
  return numbers(facts(device), key("TotalEccErrors", type, counter), out);
}
nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned* corrected, unsigned* uncorrected,
                                       unsigned* pending, unsigned* failed) {
  return numbers(facts(device), "RemappedRows", corrected, uncorrected, pending, failed);
}
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int, nvmlFieldValue_t* field) {
  field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
  field->nvmlReturn = numbers(facts(device), key("Field", field->fieldId, field->scopeId), &field->value.ullVal);
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetClock(nvmlDevice_t device, nvmlClockType_t clock, nvmlClockId_t id, unsigned* out) {
  return numbers(facts(device), key("Clock", clock, id), out);
}
nvmlReturn_t nvmlDeviceGetNvLinkErrorCounter(nvmlDevice_t device, unsigned link, nvmlNvLinkErrorCounter_t counter,
                                             unsigned long long* out) {
  return numbers(facts(device), key("NvLinkErrorCounter", link, counter), out);
}
nvmlReturn_t nvmlDeviceGetRowRemapperHistogram(nvmlDevice_t device, nvmlRowRemapperHistogramValues_t* out) {
  return numbers(facts(device), "RowRemapperHistogram", &out->max, &out->high, &out->partial, &out->low, &out->none);
}
nvmlReturn_t nvmlDeviceGetUnrepairableMemoryFlag_v1(nvmlDevice_t device, nvmlUnrepairableMemoryStatus_v1_t* out) {
  return numbers(facts(device), "UnrepairableMemoryFlag", &out->bUnrepairableMemory);
}

// "Gpm:ID" is the constant value of a GPM metric. A sample only remembers its GPU.
struct nvmlGpmSample_st {
  nvmlDevice_t device;
};
nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t* out) {
  out->isSupportedDevice = facts(device).contains("Gpm:1") ? 1 : 0;
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t* out) {
  *out = new nvmlGpmSample_st{};
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample) {
  delete sample;
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample) {
  sample->device = device;
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t* request) {
  if (request->version != NVML_GPM_METRICS_GET_VERSION || request->sample1->device != request->sample2->device)
    return NVML_ERROR_INVALID_ARGUMENT;
  for (auto& metric : std::span(request->metrics).first(request->numMetrics))
    metric.nvmlReturn = numbers(facts(request->sample2->device), key("Gpm", metric.metricId), &metric.value);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device, nvmlProcessUtilizationSample_t* out, unsigned* count,
                                             unsigned long long) {
  return answer(facts(device), "ProcessUtilization", [&](Scenario list) {
    *count = 0;
    for (const auto& process : list) out[(*count)++] = {process[0].get<unsigned>(), 0, process[1].get<unsigned>()};
  });
}

// "Xids" are the events that a GPU raises as soon as it is registered.
struct nvmlEventSet_st {
  std::deque<nvmlEventData_t> events;
};
nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t* out) {
  static nvmlEventSet_st only;
  *out = &only;
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types, nvmlEventSet_t set) {
  for (const auto& code : facts(device)["Xids"]) set->events.push_back({device, types, code.get<unsigned long long>()});
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t* out, unsigned) {
  if (set->events.empty()) return NVML_ERROR_TIMEOUT;
  *out = set->events.front();
  set->events.pop_front();
  return NVML_SUCCESS;
}

#define VERSIONED(name, Type, wanted, ...)                                                                             \
  nvmlReturn_t nvmlDeviceGet##name(nvmlDevice_t device, Type* out) {                                                   \
    return out->version == wanted ? numbers(facts(device), #name, __VA_ARGS__) : NVML_ERROR_ARGUMENT_VERSION_MISMATCH; \
  }
VERSIONED(SramEccErrorStatus, nvmlEccSramErrorStatus_t, nvmlEccSramErrorStatus_v1, &out->bThresholdExceeded)
VERSIONED(RepairStatus, nvmlRepairStatus_t, nvmlRepairStatus_v1, &out->bChannelRepairPending, &out->bTpcRepairPending)
VERSIONED(MarginTemperature, nvmlMarginTemperature_t, nvmlMarginTemperature_v1, &out->marginTemperature)

/// A driver that has the summary gives four numbers. An older one knows only the second version.
nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t* out) {
  if (facts(device)["GpuFabricInfoV"].size() == 4 && out->version == nvmlGpuFabricInfo_v3)
    return numbers(facts(device), "GpuFabricInfoV", &out->state, &out->status, &out->healthMask, &out->healthSummary);
  if (out->version != nvmlGpuFabricInfo_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  return numbers(facts(device), "GpuFabricInfoV", &out->state, &out->status, &out->healthMask);
}
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
