#include "inventory/gpu/nvml_health.hpp"

#include <array>
#include <cmath>

// Drivers before 555 have only the first form of the fabric's call.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace gpuvet::inventory {
namespace {

void read_repairs(const Nvml& nvml, nvmlDevice_t device, Ecc& ecc) {
  const auto banks = nvml.get<nvmlRowRemapperHistogramValues_t>(NVML(nvmlDeviceGetRowRemapperHistogram), device);
  ecc.banks_low_on_spares = banks.map([](const auto& counts) { return std::int64_t{counts.low}; });
  ecc.banks_without_spares = banks.map([](const auto& counts) { return std::int64_t{counts.none}; });
  ecc.pages_retired = nvml.field(device, NVML_FI_DEV_RETIRED_SBE).map([&](auto single) {
    return single + nvml.field(device, NVML_FI_DEV_RETIRED_DBE).value_or(0);
  });

  nvmlEccSramErrorStatus_v1_t sram{.version = nvmlEccSramErrorStatus_v1};
  const auto no_sram = nvml.call(NVML(nvmlDeviceGetSramEccErrorStatus), device, &sram);
  ecc.sram_threshold_exceeded = unless<bool>(no_sram, sram.bThresholdExceeded != 0);
  nvmlRepairStatus_v1_t repair{.version = nvmlRepairStatus_v1};
  const auto no_repair = nvml.call(NVML(nvmlDeviceGetRepairStatus), device, &repair);
  ecc.repair_pending = unless<bool>(no_repair, repair.bChannelRepairPending != 0 || repair.bTpcRepairPending != 0);
  ecc.unrepairable = nvml.get<nvmlUnrepairableMemoryStatus_v1_t>(NVML(nvmlDeviceGetUnrepairableMemoryFlag_v1), device)
                         .map([](const auto& status) { return status.bUnrepairableMemory != 0; });
}

/// The counter's own call serves older GPUs, and the fields newer ones.
Count sum_over_links(const Nvml& nvml, nvmlDevice_t device, const std::vector<NvLink>& links,
                     nvmlNvLinkErrorCounter_t counter, std::initializer_list<unsigned> fields) {
  Count sum = Unknown{Absence::not_supported, "no active link counts it"};
  for (const auto& link : links) {
    if (!link.active) continue;
    auto count = nvml.count<unsigned long long>(NVML(nvmlDeviceGetNvLinkErrorCounter), device, link.link, counter);
    for (const auto* field = fields.begin(); !count.known() && field != fields.end(); ++field)
      count = nvml.field(device, *field, link.link);
    if (!count.known()) return count;
    sum = sum.value_or(0) + *count;
  }
  return sum;
}

/// What is left after NVLink 5's error correction. Its raw errors are many by design.
void read_residual_errors(const Nvml& nvml, nvmlDevice_t device, const std::vector<NvLink>& links, LinkErrors& errors) {
  errors.nvlink_symbol_errors = Unknown{Absence::not_supported, "no active link counts it"};
  errors.nvlink_bit_error_rate = errors.nvlink_symbol_errors.why();
  for (const auto& link : links) {
    if (!link.active) continue;
    if (const auto count = nvml.field(device, NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS, link.link); count.known())
      errors.nvlink_symbol_errors = errors.nvlink_symbol_errors.value_or(0) + *count;
    for (const unsigned field : {NVML_FI_DEV_NVLINK_COUNT_EFFECTIVE_BER, NVML_FI_DEV_NVLINK_COUNT_SYMBOL_BER}) {
      const auto coded = nvml.field(device, field, link.link);
      if (!coded.known()) continue;
      const double rate = NVML_NVLINK_ERROR_COUNTER_BER_GET(*coded, BER_MANTISSA) *
                          std::pow(10.0, -NVML_NVLINK_ERROR_COUNTER_BER_GET(*coded, BER_EXP));
      errors.nvlink_bit_error_rate = std::max(errors.nvlink_bit_error_rate.value_or(0), rate);
    }
  }
}

std::string recovery_words(std::int64_t action) {
  constexpr std::array words{recovery::none,      recovery::reset,           recovery::reboot,
                             recovery::drain_p2p, recovery::drain_and_reset, recovery::imex,
                             recovery::bus_reset, recovery::system_reboot};
  static_assert(NVML_GPU_RECOVERY_ACTION_SYSTEM_REBOOT == words.size() - 1);
  return action >= 0 && action < std::ssize(words) ? words.at(action) : "action " + std::to_string(action);
}

std::vector<std::string> fabric_faults(unsigned mask, unsigned summary) {
  std::vector<std::string> faults;
  if (NVML_GPU_FABRIC_HEALTH_TEST(mask, _DEGRADED_BW, _TRUE)) faults.emplace_back(fabric_fault::degraded_bandwidth);
  if (NVML_GPU_FABRIC_HEALTH_TEST(mask, _ROUTE_RECOVERY, _TRUE)) faults.emplace_back(fabric_fault::route_recovery);
  if (NVML_GPU_FABRIC_HEALTH_TEST(mask, _ROUTE_UNHEALTHY, _TRUE)) faults.emplace_back(fabric_fault::unhealthy_route);
  if (NVML_GPU_FABRIC_HEALTH_TEST(mask, _ACCESS_TIMEOUT_RECOVERY, _TRUE))
    faults.emplace_back(fabric_fault::access_timeout);
  if (NVML_GPU_FABRIC_HEALTH_GET(mask, _INCORRECT_CONFIGURATION) >
      NVML_GPU_FABRIC_HEALTH_MASK_INCORRECT_CONFIGURATION_NONE)
    faults.emplace_back(fabric_fault::incorrect_configuration);
  if (NVML_GPU_FABRIC_HEALTH_TEST(mask, _PARTITION_ASSIGNED, _FALSE)) faults.emplace_back(fabric_fault::no_partition);
  if (NVML_GPU_FABRIC_HEALTH_TEST(mask, _GFM_STATE, _DISCONNECTED))
    faults.emplace_back(fabric_fault::manager_disconnected);
  if (summary == NVML_GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY) faults.emplace_back(fabric_fault::unhealthy);
  if (summary == NVML_GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY ||
      NVML_GPU_FABRIC_HEALTH_TEST(mask, _ACCESS_CAPACITY, _LIMITED))
    faults.emplace_back(fabric_fault::limited_capacity);
  return faults;
}

}  // namespace

Ecc read_ecc(const Nvml& nvml, nvmlDevice_t device) {
  Ecc ecc;
  nvmlEnableState_t now{};
  nvmlEnableState_t after_reset{};
  const auto no_mode = nvml.call(NVML(nvmlDeviceGetEccMode), device, &now, &after_reset);
  ecc.enabled = unless<bool>(no_mode, now == NVML_FEATURE_ENABLED);
  ecc.enabled_after_reset = unless<bool>(no_mode, after_reset == NVML_FEATURE_ENABLED);

  const auto errors = [&](nvmlMemoryErrorType_t type, nvmlEccCounterType_t counter) {
    return nvml.count<unsigned long long>(NVML(nvmlDeviceGetTotalEccErrors), device, type, counter);
  };
  ecc.volatile_corrected = errors(NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_VOLATILE_ECC);
  ecc.volatile_uncorrected = errors(NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_VOLATILE_ECC);
  ecc.lifetime_corrected = errors(NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_AGGREGATE_ECC);
  ecc.lifetime_uncorrected = errors(NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_AGGREGATE_ECC);

  unsigned corrected = 0;
  unsigned uncorrected = 0;
  unsigned pending = 0;
  unsigned failed = 0;
  const auto no_rows = nvml.call(NVML(nvmlDeviceGetRemappedRows), device, &corrected, &uncorrected, &pending, &failed);
  ecc.rows_remapped_corrected = unless<std::int64_t>(no_rows, corrected);
  ecc.rows_remapped_uncorrected = unless<std::int64_t>(no_rows, uncorrected);
  ecc.remap_pending = unless<bool>(no_rows, pending != 0);
  ecc.remap_failed = unless<bool>(no_rows, failed != 0);
  ecc.page_retirement_pending = nvml.enabled(NVML(nvmlDeviceGetRetiredPagesPendingStatus), device);
  read_repairs(nvml, device, ecc);
  return ecc;
}

Counters read_counters(const Nvml& nvml, nvmlDevice_t device, const Reading<std::vector<NvLink>>& links) {
  const auto sum = [&](nvmlNvLinkErrorCounter_t counter, std::initializer_list<unsigned> fields) {
    return sum_over_links(nvml, device, links.value_or({}), counter, fields);
  };
  LinkErrors errors{
      nvml.count(NVML(nvmlDeviceGetPcieReplayCounter), device),
      nvml.field(device, NVML_FI_DEV_PCIE_REPLAY_ROLLOVER_COUNTER),
      sum(NVML_NVLINK_ERROR_DL_CRC_FLIT, {NVML_FI_DEV_NVLINK_ERROR_DL_CRC, NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS}),
      sum(NVML_NVLINK_ERROR_DL_REPLAY, {NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY}),
      sum(NVML_NVLINK_ERROR_DL_RECOVERY,
          {NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS})};
  if (const auto in_data = sum(NVML_NVLINK_ERROR_DL_CRC_DATA, {}); in_data.known())
    errors.nvlink_crc = errors.nvlink_crc.value_or(0) + *in_data;
  read_residual_errors(nvml, device, links.value_or({}), errors);
  return Gpu{.ecc = read_ecc(nvml, device),
             .nvlinks = links,
             .link_errors = errors,
             .recovery_action = nvml.field(device, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION).map(recovery_words)}
      .counters();
}

Fabric read_fabric(const Nvml& nvml, nvmlDevice_t device) {
  // The call takes any version of the struct that the driver knows. The second has the health mask, and the third adds
  // a summary.
  nvmlGpuFabricInfo_v3_t info{.version = nvmlGpuFabricInfo_v3};
  auto no_health = nvml.call(NVML(nvmlDeviceGetGpuFabricInfoV), device, reinterpret_cast<nvmlGpuFabricInfoV_t*>(&info));
  if (no_health) {
    static_assert(offsetof(nvmlGpuFabricInfo_v2_t, healthMask) == offsetof(nvmlGpuFabricInfo_v3_t, healthMask));
    info = {.version = nvmlGpuFabricInfo_v2};
    no_health = nvml.call(NVML(nvmlDeviceGetGpuFabricInfoV), device, reinterpret_cast<nvmlGpuFabricInfoV_t*>(&info));
  }
  if (no_health) {
    const auto plain = nvml.get<nvmlGpuFabricInfo_t>(NVML(nvmlDeviceGetGpuFabricInfo), device);
    const auto& why = no_health->kind == Absence::error ? *no_health : plain.why();
    if (!plain.known()) return {why, why, why};
    info.state = plain->state;
    info.status = plain->status;
  }
  const Unknown none{Absence::not_supported, ""};
  if (info.state == NVML_GPU_FABRIC_STATE_NOT_STARTED) return {std::string(fabric_state::not_started), none, none};
  if (info.state == NVML_GPU_FABRIC_STATE_IN_PROGRESS) return {std::string(fabric_state::in_progress), none, none};
  if (info.state != NVML_GPU_FABRIC_STATE_COMPLETED) return {none, none, none};
  const auto error = nvml.explain(info.status);
  const Text status =
      info.status == NVML_ERROR_NOT_SUPPORTED ? Text(none) : Text(error ? error->text() : fabric_state::success);
  return {std::string(fabric_state::completed), status,
          unless<std::vector<std::string>>(no_health, fabric_faults(info.healthMask, info.healthSummary))};
}

}  // namespace gpuvet::inventory
