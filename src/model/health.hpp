// A GPU's counters and fault flags. Member names are the report's field names.
#pragma once

#include <vector>

#include "base/reading.hpp"

namespace gpuvet {

/// Volatile counts start at the last driver load; lifetime counts are kept on the board.
struct Ecc {
  Flag enabled, enabled_after_reset;
  Count volatile_corrected, volatile_uncorrected, lifetime_corrected, lifetime_uncorrected;
  Count rows_remapped_corrected, rows_remapped_uncorrected;
  Flag remap_pending, remap_failed, page_retirement_pending;
  /// Banks with one spare row left, and with none.
  Count banks_low_on_spares, banks_without_spares;
  Count pages_retired;
  /// `repair_pending`: a memory channel or a group of multiprocessors waits to be swapped for a spare.
  Flag sram_threshold_exceeded, repair_pending, unrepairable;
  GPUVET_FIELDS(enabled, enabled_after_reset, volatile_corrected, volatile_uncorrected, lifetime_corrected,
                lifetime_uncorrected, rows_remapped_corrected, rows_remapped_uncorrected, remap_pending, remap_failed,
                page_retirement_pending, banks_low_on_spares, banks_without_spares, pages_retired,
                sram_threshold_exceeded, repair_pending, unrepairable)
};

/// Since the last reset. NVLink's are sums over the active links.
struct LinkErrors {
  Count pcie_replays, pcie_replay_rollovers, nvlink_crc, nvlink_replays, nvlink_recoveries;
  GPUVET_FIELDS(pcie_replays, pcie_replay_rollovers, nvlink_crc, nvlink_replays, nvlink_recoveries)
};

/// A GPU's registration with its NVSwitch fabric.
struct Fabric {
  /// "not started", "in progress" or "completed"; and then "success" or an error.
  Text state, status;
  /// Those that are on, of "degraded bandwidth", "route recovery", "unhealthy route", "access timeout recovery" and
  /// "incorrect configuration".
  Reading<std::vector<std::string>> faults;
  GPUVET_FIELDS(state, status, faults)
};

/// What may change under load.
struct Counters {
  Ecc ecc;
  LinkErrors link_errors;
  /// What the driver itself asks for: "none", or such as "reset", "reboot" and "drain and reset".
  Text recovery_action;
  Count active_nvlinks;
  GPUVET_FIELDS(ecc, link_errors, recovery_action, active_nvlinks)
};

/// So that a fault is not lost where the later reading fails, or follows a reset.
Counters worse_of(const Counters& earlier, Counters later);

/// xid: from the GPU's driver. sxid: from an NVSwitch's. init_failed: the driver could not start the GPU.
GPUVET_ENUM(KernelEventKind, xid, sxid, init_failed)

/// All lines of the kernel log with one kind, device, code and gravity. The other members are of the latest.
struct KernelEvent {
  KernelEventKind kind = KernelEventKind::xid;
  std::string pci;
  int code = 0;
  std::int64_t count = 0, count_under_load = 0;
  /// For the codes whose line says whether it is.
  bool fatal = false;
  /// The driver has been loaded again since.
  bool before_reload = false;
  double age_seconds = 0;
  std::string time, text;

  bool same_source(const KernelEvent& other) const {
    return kind == other.kind && pci == other.pci && code == other.code && fatal == other.fatal;
  }
  GPUVET_FIELDS(kind, pci, code, count, count_under_load, fatal, before_reload, age_seconds, time, text)
};

}  // namespace gpuvet
