// Findings about a GPU's health and speed.
#pragma once

#include "model/finding.hpp"

namespace gpuvet::verdict {

struct GpuCodes {
  // Health
  FindingKind health_unread{"health.unread", true, Remedy::retest,
                            "The driver gave an error in place of a GPU's health",
                            "Look for Xid lines in dmesg, and run again. If it stays so, reset the GPU."};
  FindingKind ecc_uncorrected{"ecc.uncorrected", false, Remedy::reset_gpu,
                              "Memory had uncorrectable errors since the driver was loaded",
                              "Drain and reset the GPU, then run again. Replace it if the errors return."};
  FindingKind ecc_history{"ecc.history", false, Remedy::none,
                          "Memory had uncorrectable errors earlier in the card's life",
                          "Nothing now. Watch that the counts do not grow."};
  FindingKind memory_remap_failed{"memory.remap_failed", false, Remedy::replace,
                                  "A bad memory row could not be replaced", "Replace the GPU."};
  FindingKind memory_repair_pending{"memory.repair_pending", false, Remedy::reset_gpu,
                                    "Bad memory stays in use until the next reset", "Reset the GPU, then run again."};
  FindingKind ecc_corrected{"ecc.corrected", false, Remedy::reset_gpu,
                            "Memory had corrected errors under load, or very many before",
                            "Reset the GPU so that bad rows are replaced, and run again."};
  FindingKind memory_unrepairable{"memory.unrepairable", false, Remedy::replace, "Bad memory can no longer be repaired",
                                  "Replace the GPU."};
  FindingKind memory_sram_threshold{"memory.sram_threshold", false, Remedy::replace,
                                    "The GPU's on-chip memory has had too many uncorrectable errors",
                                    "Replace the GPU."};
  FindingKind memory_spares_low{"memory.spares_low", false, Remedy::replace,
                                "A memory bank is running out of spare rows",
                                "Plan to replace the GPU: the next bad row in a bank with none cannot be repaired."};
  FindingKind inforom_corrupt{
      "inforom.corrupt", false, Remedy::reboot, "A GPU's infoROM, which holds its record of bad memory, is corrupt",
      "Power-cycle the host. If it stays corrupt, have the vendor rewrite it or replace the GPU."};
  FindingKind fabric_imex{"fabric.imex", false, Remedy::fix_software,
                          "The driver asks for the IMEX domain to be recovered",
                          "Restart nvidia-imex on the nodes of the domain. The GPUs need no reset."};
  FindingKind gpu_recovery{"gpu.recovery", false, Remedy::reset_gpu, "The driver itself asks for a recovery",
                           "Drain the GPU, do what the driver asks, and run again."};
  FindingKind log_xid{
      "log.xid", false, Remedy::reset_gpu, "The kernel log has a hardware or firmware fault of a GPU",
      "Reset the GPU or reboot, and run again. If it returns, update the driver, then replace the GPU."};
  FindingKind log_xid_memory{"log.xid_memory", false, Remedy::reset_gpu, "The kernel log has a memory error of a GPU",
                             "Reset the GPU and run again. Replace it if the errors return."};
  FindingKind log_xid_recurs{
      "log.xid_recurs", false, Remedy::retest, "Different programs fail alike on one GPU",
      "Test that GPU. If it passes, look for the bug in those programs or in a library that they share."};
  FindingKind log_xid_other{
      "log.xid_other", false, Remedy::retest, "The kernel log has an Xid that does not condemn the hardware",
      "Look at the program that was running. Suspect the GPU only if sound programs cause it too."};
  FindingKind log_sxid{"log.sxid", false, Remedy::reset_gpu, "The kernel log has an error of an NVSwitch",
                       "For a fatal one, reset all GPUs and switches or reboot. Have the board checked if it returns."};
  FindingKind power_limit{
      "power.limit", false, Remedy::fix_software, "A GPU's power limit is below its default",
      "As root: nvidia-smi -pl with the default. If it is meant, state it in the expectation file."};
  FindingKind power_capped{"power.capped", false, Remedy::service, "A GPU is held back for power, far below its limit",
                           "Check the BMC's power policy, the power supplies and the cables."};
  FindingKind thermal_margin{"thermal.margin", false, Remedy::service,
                             "A GPU or its memory is near the temperature at which it slows down",
                             "Check the fans, the airflow and the inlet temperature."};
  FindingKind clock_locked{"clock.locked", false, Remedy::fix_software, "A setting holds a GPU's clock down",
                           "As root: nvidia-smi -rgc, and nvidia-smi -rac."};
  FindingKind clock_power_brake{"clock.power_brake", false, Remedy::service, "The board's power brake slows a GPU",
                                "Check the power supplies, the power cables and the BMC's power policy."};
  FindingKind clock_hw_slowdown{"clock.hw_slowdown", false, Remedy::service,
                                "The hardware slows a GPU for heat or power", "Check the GPU's cooling and power."};
  FindingKind clock_thermal{"clock.thermal", false, Remedy::service, "The driver slows a GPU for heat",
                            "Check the fans, the airflow and the inlet temperature."};
  FindingKind clock_past_slowdown{"clock.past_slowdown", false, Remedy::service,
                                  "The driver has counted minutes of hardware throttling on a GPU",
                                  "Check the GPU's cooling and power supply. A burn shows whether it still happens."};
  FindingKind clock_low{
      "clock.low", false, Remedy::reset_gpu, "A GPU's clock under load is lower than its power limit explains",
      "Look for locked clocks (nvidia-smi -q -d CLOCK; nvidia-smi -rgc resets them). Otherwise reset the GPU."};
  FindingKind link_width{
      "link.width",
      false,
      Remedy::service,
      "A PCIe link has fewer lanes than it could",
      "Unless the slot is wired so, reseat the card or its riser, and check the BIOS's bifurcation.",
      "Power-cycle the host. If it stays so, have the GPU board, its cables and its retimers checked."};
  FindingKind link_generation{"link.generation",
                              false,
                              Remedy::service,
                              "A PCIe link runs below its generation under load",
                              "Check the BIOS's link speed, then reseat the card or its riser.",
                              "Check the BIOS's link speed, then have the GPU board and its retimers checked."};
  FindingKind link_narrow_hop{
      "link.narrow_hop",
      false,
      Remedy::service,
      "A bridge above a GPU is slower than the GPU's own link",
      "Move the card to a slot on the CPU's own lanes, or reseat the riser.",
      "Power-cycle the host. If it stays so, have the PCIe switch board and its cables checked."};
  FindingKind link_errors{
      "link.errors",
      false,
      Remedy::service,
      "A PCIe link has errors",
      "Reseat the card, its riser and its cables. If errors still grow, try another slot.",
      "Power-cycle the host. If errors still grow, have the GPU board, its cables and its retimers checked."};
  FindingKind link_acs_iommu{"link.acs_iommu", false, Remedy::fix_software,
                             "ACS or the IOMMU stands between GPUs on PCIe",
                             "If link.peer is slow or fails, turn ACS off in the BIOS and boot with iommu=pt."};
  FindingKind nvlink_down{"nvlink.down",
                          false,
                          Remedy::reset_gpu,
                          "A GPU has fewer active NVLinks than it should",
                          "Reset the GPU. Then reseat its bridge, or have the board replaced.",
                          "Reset the GPUs and switches. If links stay down, have the board checked or replaced."};
  FindingKind nvlink_errors{
      "nvlink.errors",
      false,
      Remedy::reset_gpu,
      "A GPU's NVLinks have errors",
      "Reset the GPU and run again. If errors still grow, reseat its bridge, or have the board replaced.",
      "Reset the GPU and run again. If errors still grow, have the board checked or replaced."};

  FindingKind identity_mismatch{
      "identity.mismatch", false, Remedy::replace, "A GPU's facts are not those of the product that it is named as",
      "Compare it with gpuvet list --gpus and the data sheet, and take it up with the seller."};
  FindingKind identity_modified{
      "identity.modified", false, Remedy::retest, "A GPU has more memory than its product is made with",
      "It was rebuilt, and has no warranty. Burn it before you rely on it, and waive this finding if you accept it."};
  FindingKind sibling_vbios{"sibling.vbios", false, Remedy::fix_software, "A GPU has another VBIOS than its siblings",
                            "Ask the vendor to bring all to one version, and whether this card was swapped."};
  FindingKind sibling_ecc{"sibling.ecc", false, Remedy::fix_software, "A GPU has another ECC mode than its siblings",
                          "As root: nvidia-smi -e, then reset the GPU."};
  FindingKind sibling_memory{"sibling.memory", false, Remedy::replace,
                             "A GPU has another memory size than its siblings",
                             "Ask the vendor whether it is the part that was ordered."};
  FindingKind sibling_power_limit{"sibling.power_limit", false, Remedy::fix_software,
                                  "A GPU has another power limit than its siblings", "As root: nvidia-smi -pl."};
  // Measurements
  FindingKind result_wrong{"result.wrong", false, Remedy::replace, "A GPU gave wrong results",
                           "Take the GPU out of service. Undo any overclock; if it still fails, replace it."};
  FindingKind memory_errors{"memory.errors", false, Remedy::replace, "Memory did not keep what was written to it",
                            "Take the GPU out of service, and replace it."};
  FindingKind cores_wrong{"cores.wrong", false, Remedy::replace, "A multiprocessor computes wrongly",
                          "Take the GPU out of service, and replace it."};
  FindingKind cores_slow{"cores.slow", false, Remedy::reset_gpu, "A multiprocessor needs more cycles than the others",
                         "Reset the GPU and run again. Replace it if it stays slow."};
  FindingKind cores_missed{"cores.missed", false, Remedy::none, "Some multiprocessors were not reached",
                           "This is normal under MPS. To test them all, run without it."};
  FindingKind burn_overheated{"burn.overheated", false, Remedy::service,
                              "A GPU came near its shutdown temperature, so its burn was stopped",
                              "Check the fans, the airflow and the heat sink before any more load."};
  FindingKind burn_sagging{
      "burn.sagging", false, Remedy::service,
      "Under a long load a GPU is slower than it should be, than its siblings, or than at the start",
      "Look at its temperature and power in the report, and check its cooling."};
  FindingKind memory_slow{
      "memory.slow", false, Remedy::reset_gpu, "Device memory is slower than it should be",
      "Check the memory's clock and temperature (gpuvet info). If both are normal, reset the GPU, or replace it."};
  FindingKind compute_slow{
      "compute.slow", false, Remedy::reset_gpu, "A GPU computes more slowly than it should",
      "Check its power limit and cooling, and that nothing else uses it. Then reset the GPU, or replace it."};
  FindingKind link_slow{
      "link.slow",
      false,
      Remedy::service,
      "A link is slower than it should be",
      "Check for other traffic, and the IOMMU and ACS settings. Then reseat the card, or try another slot.",
      "Check for other traffic, and the IOMMU and ACS settings. Then have the GPU board and its retimers checked."};
  FindingKind link_hidden_uplink{
      "link.hidden_uplink", false, Remedy::retest,
      "A virtual machine's host links are as slow as a narrower uplink, which it cannot see",
      "Compare the rate with the provider's figure for this instance type, or state a floor in the expectation file."};
  FindingKind link_far_numa{"link.far_numa", false, Remedy::none,
                            "The cpuset keeps gpuvet off the GPU's NUMA node, so copies from the host are slower",
                            "To measure the link, give the job CPUs and memory on the GPU's own socket."};
  FindingKind nvlink_single_gpu{"nvlink.single_gpu", false, Remedy::none,
                                "A virtual machine with one GPU has no active NVLinks",
                                "Nothing. Fabric Manager turns off the NVLinks of a partition with one GPU."};
  FindingKind figure_impossible{"figure.impossible", true, Remedy::retest,
                                "A figure is far above what the hardware can do",
                                "The timer or the file is wrong. Run again on the machine itself."};
  FindingKind figure_odd{"figure.odd", false, Remedy::retest,
                         "A figure with no physical expectation is far from its siblings'",
                         "Run again on an idle host."};
};

}  // namespace gpuvet::verdict
