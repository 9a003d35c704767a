// Findings against an order or a baseline, and about other tools' output.
#pragma once

#include "model/finding.hpp"

namespace gpuvet::verdict {

struct OrderCodes {
  // Against an order, a baseline, or from a dump
  FindingKind order_model{"order.model", false, Remedy::replace, "A GPU is not the model that was stated",
                          "Take it up with the seller, or correct the expectation file."};
  FindingKind order_count{"order.count", false, Remedy::service, "There are fewer GPUs than stated",
                          "Take it up with the seller, or correct the expectation file."};
  FindingKind order_memory{"order.memory", false, Remedy::replace, "A GPU has less memory than stated",
                           "Take it up with the seller, or correct the expectation file."};
  FindingKind order_pcie{"order.pcie", false, Remedy::service, "A GPU's PCIe link is less than stated",
                         "Take it up with the seller, or correct the expectation file."};
  FindingKind order_nvlinks{"order.nvlinks", false, Remedy::service, "A GPU has fewer active NVLinks than stated",
                            "Take it up with the seller, or correct the expectation file."};
  FindingKind order_power_limit{"order.power_limit", false, Remedy::fix_software,
                                "A GPU's power limit is lower than stated",
                                "Take it up with the seller, or correct the expectation file."};
  FindingKind order_ecc{"order.ecc", false, Remedy::fix_software, "A GPU's ECC mode is not as stated",
                        "Take it up with the seller, or correct the expectation file."};
  FindingKind order_driver{"order.driver", false, Remedy::fix_software, "The driver is older than stated",
                           "Take it up with the seller, or correct the expectation file."};
  FindingKind order_vbios{"order.vbios", false, Remedy::fix_software, "A GPU does not have the VBIOS that was ordered",
                          "Ask the seller to install that version, or correct the order."};
  FindingKind order_drives{"order.drives", false, Remedy::service, "The drives are not those that were ordered",
                           "Take it up with the seller, or correct the order."};
  FindingKind order_level{"order.level", true, Remedy::retest, "The testing that the order demands is not complete",
                          "Run gpuvet at the level of the order on all of the node's GPUs, with no --only or --skip."};
  FindingKind order_floor{"order.floor", false, Remedy::retest, "A figure is worse than its stated floor",
                          "Take it up with the seller, or correct the expectation file."};
  FindingKind order_unchecked{"order.unchecked", false, Remedy::none, "Something that was stated could not be seen",
                              "Run gpuvet on the machine itself, at a level that measures it."};
  FindingKind baseline_slower{"baseline.slower", false, Remedy::retest, "A rate has fallen since the baseline",
                              "Look at what has changed since: driver, firmware, cooling, power or seating."};
  FindingKind baseline_counters{"baseline.counters", false, Remedy::retest,
                                "Error counts have grown since the baseline",
                                "Burn the GPU, and replace it if they grow again."};
  FindingKind baseline_link{"baseline.link",
                            false,
                            Remedy::service,
                            "A GPU has lost lanes or links since the baseline",
                            "Reset the GPU, then reseat the card, its riser or its bridge.",
                            "Reset the GPU. If it stays so, have the GPU board checked."};
  FindingKind baseline_swapped{"baseline.swapped", false, Remedy::retest, "A GPU has been replaced since the baseline",
                               "If that was meant, take a new baseline."};
  FindingKind baseline_missing{"baseline.missing", false, Remedy::reboot, "A GPU of the baseline is gone",
                               "Look for it in lspci and dmesg, and power-cycle the host."};
  FindingKind dump_limits{"dump.limits", false, Remedy::none, "The verdict rests on other tools' output",
                          "Before paying, ask for a run of gpuvet on the machine."};
  FindingKind dump_thin{"dump.thin", true, Remedy::retest, "The files show too little for a pass",
                        "Add the whole output of nvidia-smi -q, or run gpuvet on the machine."};
  FindingKind tool_failed{"tool.failed", false, Remedy::reset_gpu, "Another tool's test found a fault in the hardware",
                          "Reset the GPU, and run gpuvet --level standard on it. Replace it if the fault returns."};
  FindingKind tool_setting{"tool.setting", false, Remedy::fix_software,
                           "Another tool's test objects to a setting, or could not run",
                           "Change what its message names, and run it again."};
};

}  // namespace gpuvet::verdict
