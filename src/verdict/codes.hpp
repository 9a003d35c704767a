// Every finding that a verdict can have. Codes are stable: programs and waivers depend on them.
#pragma once

#include <string_view>

#include "model/finding.hpp"

namespace gpuvet::verdict {

struct Codes {
  // Presence and access
  FindingKind gpu_none{
      "gpu.none", true, Remedy::fix_software, "No NVIDIA GPU was found",
      "If this is a login node, a job or a container, ask for a GPU (srun --gpus=1, docker run --gpus all)."};
  FindingKind gpu_none_selected{"gpu.none_selected", true, Remedy::fix_software, "GPUs exist, and none may be used",
                                "Unset CUDA_VISIBLE_DEVICES, or set it to an index or UUID from gpuvet info."};
  FindingKind gpu_no_access{"gpu.no_access", true, Remedy::fix_software, "NVML refused to start, or to open a GPU",
                            "Check the permissions of /dev/nvidia*. Restart a container that has lost its GPUs."};
  FindingKind gpu_hidden{"gpu.hidden", false, Remedy::none, "The machine has GPUs that this process cannot see",
                         "To vet them too, run gpuvet on the host."};
  FindingKind gpu_unbound{
      "gpu.unbound",
      false,
      Remedy::reboot,
      "A GPU is on the PCI bus, and the driver has not taken it",
      "Look for NVRM lines in dmesg. Power-cycle the host; if it stays so, reseat or replace the card.",
      "Look for NVRM lines in dmesg. Power-cycle the host; if it stays so, have the module and its board checked."};
  FindingKind gpu_lost{
      "gpu.lost",
      false,
      Remedy::reboot,
      "A GPU no longer answers the driver",
      "Power-cycle the host. If it happens again, check the card's power and seating, or replace it.",
      "Power-cycle the host. If it happens again, have the module and its board checked, or replace it."};
  FindingKind gpu_missing{
      "gpu.missing", false, Remedy::service, "An NVSwitch board has fewer GPUs than it is built with",
      "Power-cycle the host. If the GPU stays away, read the BMC's log, and have the board checked."};
  FindingKind gpu_spare{"gpu.spare", false, Remedy::none, "An old display card is not used by the driver", "Nothing."};
  FindingKind gpu_unlicensed{"gpu.unlicensed", false, Remedy::fix_software,
                             "A virtual GPU has no licence, so the driver slows it",
                             "Check nvidia-gridd, its token and the licence server."};
  FindingKind gpu_in_use{"gpu.in_use", true, Remedy::retest, "Someone else is using a GPU",
                         "Run gpuvet when the job has ended, or load the GPU anyway with --force."};
  FindingKind gpu_mps{"gpu.mps", false, Remedy::none, "The multi-process service runs on a GPU",
                      "To test all of the GPU, stop MPS."};
  FindingKind gpu_locked{"gpu.locked", true, Remedy::retest, "Another gpuvet run is loading a GPU",
                         "Wait for that run to end."};
  FindingKind gpu_prohibited{"gpu.prohibited", true, Remedy::fix_software, "The compute mode lets nobody use a GPU",
                             "As root: nvidia-smi -c DEFAULT."};
  FindingKind gpu_mig_empty{"gpu.mig_empty", true, Remedy::fix_software, "MIG is on, and there is no instance to test",
                            "Create an instance, or turn MIG off."};
  FindingKind gpu_unsupported{
      "gpu.unsupported", true, Remedy::fix_software, "This build has no code for a GPU",
      "The GPU is not at fault. For a V100 use the package gpuvet-cuda12; otherwise build with a CUDA that knows this "
      "GPU."};
  FindingKind tensor_not_compared{"tensor.not_compared", false, Remedy::none,
                                  "Figures of the built-in matrix kernels cannot be compared with cuBLASLt's",
                                  "Give both runs a cuBLASLt, or run both with --built-in."};
  FindingKind tensor_built_in{
      "tensor.built_in", false, Remedy::none, "The tensor cores were tested without cuBLASLt",
      "For their full rate and FP8, install cuBLAS from a toolkit, pip or conda, or give its folder with --libraries."};
  FindingKind gpu_unknown_architecture{"gpu.unknown_architecture", false, Remedy::none,
                                       "A GPU's rates are not known to this gpuvet",
                                       "Its results were verified. Compare its figures with the data sheet."};
  FindingKind gpu_unlisted{"gpu.unlisted", false, Remedy::none,
                           "A GPU's model is not in the atlas, so its floors are loose",
                           "Compare its figures with the data sheet, or with like machines."};
  FindingKind gpu_error{"gpu.error", false, Remedy::reset_gpu, "A GPU reported an error while it ran a check",
                        "Look for Xid lines in dmesg, reset the GPU and run again. Replace it if the error returns."};
  // Software
  FindingKind driver_missing{
      "driver.missing", true, Remedy::fix_software, "There is a GPU, and no NVIDIA driver is running",
      "Install NVIDIA's driver, or load it with modprobe nvidia. In a container, pass the GPUs in (--gpus all)."};
  FindingKind driver_mismatch{
      "driver.mismatch", false, Remedy::reboot, "The kernel module and the driver's libraries differ in version",
      "The driver was upgraded while loaded: reboot. In a container, remove its own copy of the driver's libraries."};
  FindingKind driver_too_old{
      "driver.too_old", true, Remedy::fix_software, "The driver is older than this build of gpuvet needs",
      "The GPU is not at fault. Use the package gpuvet-cuda12, which runs on driver 525 and later, or upgrade the "
      "driver."};
  FindingKind driver_no_nvml{"driver.no_nvml", false, Remedy::fix_software,
                             "NVML is missing, so health, other users and clocks cannot be read",
                             "In a container, add utility to NVIDIA_DRIVER_CAPABILITIES."};
  FindingKind cuda_unavailable{
      "cuda.unavailable", true, Remedy::fix_software, "CUDA did not start",
      "Check that libcuda.so.1 is installed, that nvidia_uvm is loaded, and that /dev/nvidia-uvm can be opened."};
  FindingKind driver_nouveau{"driver.nouveau", false, Remedy::fix_software, "The nouveau driver holds a GPU",
                             "Blacklist nouveau, rebuild the initramfs, and reboot."};
  FindingKind driver_permissions{"driver.permissions", false, Remedy::fix_software,
                                 "This user may not open NVIDIA's device files",
                                 "Join the group that owns them, or set NVreg_DeviceFileMode."};
  FindingKind fabric_unhealthy{
      "fabric.unhealthy", false, Remedy::reset_gpu, "The NVLink fabric reports a fault",
      "Read /var/log/fabricmanager.log. Reset the GPUs and switches, then have the board checked."};
  FindingKind fabric_manager_down{"fabric.manager_down", false, Remedy::fix_software,
                                  "The fabric manager has stopped since it set the fabric up",
                                  "Read /var/log/fabricmanager.log, and restart nvidia-fabricmanager."};
  FindingKind fabric_not_ready{
      "fabric.not_ready", false, Remedy::fix_software, "The NVLink fabric has not come up",
      "Start nvidia-fabricmanager, in the driver's version, and read /var/log/fabricmanager.log."};
  // The run itself
  FindingKind run_hang{
      "run.hang", false, Remedy::reset_gpu, "A worker made no progress within the timeout",
      "Look for Xid lines in dmesg, then reset the GPU or reboot. On a very slow host, raise --timeout."};
  FindingKind run_crash{"run.crash", false, Remedy::retest, "A worker crashed",
                        "Look for Xid lines in dmesg, and run again. If dmesg is clean, report it to gpuvet."};
  FindingKind run_killed{"run.killed", true, Remedy::retest, "Something outside gpuvet killed a worker",
                         "Check the job's memory and time limits, and run again."};
  FindingKind run_out_of_memory{"run.out_of_memory", true, Remedy::retest,
                                "There was too little free memory for a check",
                                "Free GPU and host memory, and run again."};
  FindingKind run_error{"run.error", true, Remedy::retest, "A check ended in an error that is not the GPU's",
                        "Run again. If it returns, report it to gpuvet."};
  FindingKind run_interrupted{"run.interrupted", true, Remedy::retest, "The run was cut short",
                              "Run again, and let it finish."};
  FindingKind run_not_tested{"run.not_tested", true, Remedy::retest, "Something that was asked for was not tested",
                             "Remove the cause that the message names, and run again."};
  FindingKind run_newer{"run.newer", false, Remedy::retest,
                        "A newer gpuvet found fault in a check that this one does not know",
                        "Open the report with the gpuvet that wrote it."};
  FindingKind run_variables{"run.variables", false, Remedy::none,
                            "A variable of the environment would change the figures",
                            "Jobs that have it set may be slower than these figures."};
  FindingKind run_drill{"run.drill", false, Remedy::none, "Faults were planted on purpose",
                        "Do not judge this machine by this report."};
  FindingKind run_rehearsal{"run.rehearsal", false, Remedy::none,
                            "The checks between GPUs ran with one GPU at every end",
                            "Take none of their figures for a link's."};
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
  FindingKind figure_impossible{"figure.impossible", true, Remedy::retest,
                                "A figure is far above what the hardware can do",
                                "The timer or the file is wrong. Run again on the machine itself."};
  FindingKind figure_odd{"figure.odd", false, Remedy::retest,
                         "A figure with no physical expectation is far from its siblings'",
                         "Run again on an idle host."};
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
  // Between GPUs
  FindingKind peer_slow{
      "peer.slow",
      false,
      Remedy::reset_gpu,
      "Copies between GPUs are slower than their path should give",
      "For NVLink, reset the GPUs, then reseat the bridge or have the board replaced. For PCIe, check ACS and the "
      "IOMMU.",
      "Reset the GPUs and switches, and run again. If it stays slow, have the board checked or replaced."};
  FindingKind peer_wrong{
      "peer.wrong", false, Remedy::service, "Copies between GPUs deliver wrong data",
      "Run no job on several GPUs. On PCIe, turn ACS off and boot with iommu=pt; if it stays, replace what is named."};
  FindingKind peer_hang{
      "peer.hang", false, Remedy::reset_gpu, "Copies between two GPUs never ended",
      "On PCIe, turn ACS off at the bridges named and boot with iommu=pt. On NVLink, look for Xid and SXid lines in "
      "dmesg."};
  FindingKind peer_error{"peer.error", false, Remedy::reset_gpu, "A copy between two GPUs ended in an error",
                         "Look for Xid and SXid lines in dmesg, reset both GPUs and run again."};
  FindingKind collective_slow{"collective.slow", false, Remedy::retest,
                              "A large all-reduce is slower than its links should give",
                              "Check the NCCL variables and the transport in the report, and /etc/nccl.conf."};
  FindingKind collective_wrong{"collective.wrong", false, Remedy::reset_gpu, "A collective gave wrong results",
                               "Run no job on several GPUs. Run the standard level of link.peer to find the link."};
  FindingKind collective_hang{"collective.hang", false, Remedy::reset_gpu, "A collective never ended",
                              "Check ACS, the IOMMU and the fabric manager. NCCL_DEBUG=INFO shows how far NCCL came."};
  FindingKind collective_error{
      "collective.error", false, Remedy::retest, "NCCL ended in an error",
      "Follow NCCL's warning. For one about NVLS, restart the fabric manager and reset the GPUs."};
  FindingKind collective_unavailable{
      "collective.unavailable", true, Remedy::fix_software, "NCCL cannot run in this container or installation",
      "Follow NCCL's warning. A container needs a large /dev/shm (docker run --shm-size=1g)."};
  // Across nodes
  FindingKind cluster_slow_node{
      "cluster.slow_node", false, Remedy::service, "A node is slow with partners that are fast with others",
      "Check its network cards' rates and error counters, their cables, and that GPUDirect RDMA (nvidia_peermem) is "
      "loaded."};
  FindingKind cluster_slow_network{"cluster.slow_network", false, Remedy::service,
                                   "All nodes together are slower than their network cards allow",
                                   "Check GPUDirect RDMA, NCCL_IB_HCA, and the switches' uplinks and routing."};
  FindingKind cluster_tcp_fallback{
      "cluster.tcp_fallback", false, Remedy::fix_software, "NCCL uses TCP where there is an RDMA network",
      "Install libibverbs, pass /dev/infiniband into the container, and unset NCCL_IB_DISABLE."};
  FindingKind cluster_rate_unknown{"cluster.rate_unknown", false, Remedy::none, "The network's rate is not known",
                                   "Compare the figures with what was ordered."};
  FindingKind cluster_rank_lost{"cluster.rank_lost", true, Remedy::retest, "A rank died or stopped answering",
                                "Look at that host's dmesg and its own report. Run again without it."};
  FindingKind cluster_placement{
      "cluster.placement", true, Remedy::fix_software, "A node has more or fewer ranks than GPUs",
      "Start one rank for each GPU, and let each see all of its node's GPUs (srun --gpus-per-node, not "
      "--gpus-per-task)."};
  FindingKind cluster_slow_card{"cluster.slow_card", false, Remedy::service,
                                "A network card is slow or fails with other nodes, where other cards are fast",
                                "Check that card's cable, its switch port and its PCIe link."};
  // A job that was replayed
  FindingKind replay_wrong{
      "replay.wrong", false, Remedy::replace, "A GPU gives another output for the same job",
      "Take the GPU out of service. Run gpuvet --level burn on it, and send both reports to the vendor."};
  FindingKind replay_unsteady{
      "replay.unsteady", true, Remedy::fix_software, "The command does not give the same output each time",
      "Fix its seeds, and print no times or device names. In PyTorch, call torch.use_deterministic_algorithms(True)."};
  FindingKind replay_tie{"replay.tie", true, Remedy::retest, "GPUs disagree, and nothing says which is right",
                         "Run the command on a third GPU of this model, and compare its output."};
  FindingKind replay_failed{"replay.failed", true, Remedy::fix_software,
                            "The command failed, or gave nothing to compare",
                            "Run it by hand with CUDA_VISIBLE_DEVICES set to that GPU's UUID."};
  // The machine around the GPUs
  FindingKind network_port_down{
      "network.port_down", false, Remedy::service, "An RDMA port is not active",
      "Check its cable, the switch's port, the subnet manager, and that its interface is set up."};
  FindingKind network_port_slow{"network.port_slow", false, Remedy::service, "An RDMA port is slower than like ports",
                                "Reseat or replace its cable, and check the switch's port."};
  FindingKind network_port_flaps{"network.port_flaps", false, Remedy::service, "An RDMA port goes down again and again",
                                 "Clean or replace its cable and transceivers, and check the switch's port."};
  FindingKind network_port_errors{"network.port_errors", false, Remedy::service, "An RDMA port has link errors",
                                  "Clean or replace its cable and transceivers. mlxlink shows the link's error rate."};
  FindingKind network_card_link{"network.card_link", false, Remedy::service,
                                "A network card's PCIe link is slower than it could be",
                                "Reseat the card and its riser, and check the slot's settings in the firmware."};
  FindingKind network_card_error{
      "network.card_error", false, Remedy::service, "A network card has stopped, or reports a fault",
      "Read its lines in dmesg. Check its cooling and its cable, then power-cycle the machine."};
  FindingKind network_firmware{"network.firmware", false, Remedy::fix_software,
                               "A network card has other firmware than like cards",
                               "Install the version that the others have."};
  FindingKind network_mtu{"network.mtu", false, Remedy::fix_software, "A port has another MTU than like ports",
                          "Set it as on the others: ip link set INTERFACE mtu N."};
  FindingKind network_no_gpudirect{"network.no_gpudirect", false, Remedy::fix_software,
                                   "The network cards cannot reach the GPUs' memory",
                                   "Run modprobe nvidia_peermem, or install the open kernel modules."};
  FindingKind network_loopback_slow{
      "network.loopback_slow", false, Remedy::service, "RDMA through a port is slow",
      "Check the card's PCIe link. Where all cards are slow, check ACS, the IOMMU and relaxed ordering."};
  FindingKind network_loopback_error{"network.loopback_error", false, Remedy::retest,
                                     "RDMA through an active port does not work",
                                     "Try ib_write_bw on that port. Check its addresses, and its lines in dmesg."};
  FindingKind host_memory_errors{"host.memory_errors", false, Remedy::service, "The host's memory has errors",
                                 "Reseat or replace that module. The BMC's event log names its slot."};
  FindingKind host_machine_check{"host.machine_check", false, Remedy::service,
                                 "A CPU or the firmware reports hardware errors",
                                 "Send the BMC's event log and these lines of dmesg to the vendor."};
  FindingKind host_memory_uneven{
      "host.memory_uneven", false, Remedy::service, "A NUMA node has less memory than another",
      "Look for a module that is missing or disabled, with dmidecode -t memory or in the BMC."};
  FindingKind host_memory_slow{
      "host.memory_slow", false, Remedy::service, "A NUMA node's memory is slower than another's",
      "Run again while the host is idle. Then check that each channel has a module, and their speeds."};
  FindingKind host_data_wrong{
      "host.data_wrong", false, Remedy::service, "The host's memory, a disk or a network card gave back wrong data",
      "Take the machine out of use. Test that part and the host's memory with the vendor's tools."};
  FindingKind host_cpu_offline{"host.cpu_offline", false, Remedy::fix_software, "A CPU is offline",
                               "Look in dmesg for why. Bring it back with chcpu -e."};
  FindingKind host_cpu_hot{"host.cpu_hot", false, Remedy::service, "Heat slows a CPU",
                           "Check its heat sink, the fans and the air that comes in."};
  FindingKind host_cpu_governor{"host.cpu_governor", false, Remedy::fix_software, "CPUs are held at their lowest clock",
                                "Run cpupower frequency-set -g performance, and lift any limit on the clock."};
  FindingKind drive_failed{"drive.failed", false, Remedy::replace, "A drive has stopped, or has had to be reset",
                           "Save its data. Read nvme smart-log, then reseat or replace it."};
  FindingKind drive_hot{"drive.hot", false, Remedy::service, "A drive is too hot", "Check the air flow over it."};
  FindingKind drive_link{"drive.link", false, Remedy::service, "A drive's PCIe link is slower than it could be",
                         "Reseat the drive and its cable."};
  FindingKind disk_stopped{"disk.stopped", false, Remedy::reboot, "A file system has had errors",
                           "Look at its drive in dmesg. Then reboot, and have the file system checked."};
  FindingKind disk_full{"disk.full", false, Remedy::fix_software, "A file system is full",
                        "Free some space. du -x shows what holds it."};
  FindingKind limit_shared_memory{"limit.shared_memory", false, Remedy::fix_software,
                                  "/dev/shm is too small for several GPUs",
                                  "Start the container with --shm-size=16g or --ipc=host. In Kubernetes, mount an "
                                  "emptyDir of medium Memory there."};
  FindingKind limit_locked_memory{
      "limit.locked_memory", false, Remedy::fix_software, "Too little memory may be locked for RDMA",
      "Set memlock to unlimited in /etc/security/limits.conf, or start the container with --ulimit memlock=-1."};
  FindingKind limit_open_files{"limit.open_files", false, Remedy::fix_software, "Too few files may be opened",
                               "Raise it with ulimit -n, or start the container with --ulimit nofile=65536."};
  FindingKind order_host{
      "order.host", false, Remedy::service, "There are fewer CPUs or less memory than were stated",
      "Where the host has enough, ask for a larger container. Otherwise send this report to the seller."};
  FindingKind order_network{"order.network", false, Remedy::service,
                            "Fewer RDMA ports are up at their rate than were stated",
                            "Check their cables and the switch, or send this report to the seller."};
  FindingKind baseline_port{"baseline.port", false, Remedy::service,
                            "An RDMA port is down, slower or gone since the baseline",
                            "Check its cable, the switch's port and the card."};
  FindingKind baseline_host{"baseline.host", false, Remedy::service,
                            "The host has less memory, fewer CPUs or fewer drives than at the baseline",
                            "Look for the missing part in the BMC's event log and in dmesg."};

  // Over time
  FindingKind history_offender{
      "history.offender", false, Remedy::service, "The same fault keeps coming back",
      "Keep it out of service, and have it repaired or replaced. Then run gpuvet history FILE --clear on it."};
  FindingKind history_returned{
      "history.returned", false, Remedy::reset_gpu, "A fault is back after it had gone",
      "The last cure did not last. Take the next step: a reset, then service, then replacement."};
  FindingKind history_untested{
      "history.untested", false, Remedy::retest, "An earlier fault has not been tested again",
      "Repeat the run that found it, at its level. After a repair, run gpuvet history FILE --clear."};
  FindingKind history_flaps{"history.flaps", false, Remedy::service, "A port goes down again and again",
                            "Clean or replace its cable and transceivers. Then run gpuvet history FILE --clear on it."};
  FindingKind history_errors_grow{"history.errors_grow", false, Remedy::service, "Corrected memory errors keep growing",
                                  "Test it with gpuvet --level burn, and plan to replace it if the count grows on."};
  FindingKind history_drift{"history.drift", false, Remedy::retest, "A figure has drifted down",
                            "Look at what has changed since: driver, firmware, cooling or power. If that was meant, "
                            "run gpuvet history FILE --clear."};
  FindingKind history_hotter{"history.hotter", false, Remedy::service, "A GPU runs hotter month by month",
                             "Clean its filters and heat sink, and check the fans and the air that comes in."};
  FindingKind history_gone{"history.gone", false, Remedy::service, "A part that was there is gone",
                           "Look for it in lspci and in the BMC's log, and power-cycle the host. If it was taken out, "
                           "run gpuvet history FILE --clear on it."};

  // Comparisons
  FindingKind compare_slow{
      "compare.slow", false, Remedy::retest, "A machine is slower than like machines",
      "Run the standard level on it while it is idle, and compare its cooling, slots and settings with the others'."};
  FindingKind compare_drift{
      "compare.drift", false, Remedy::retest, "A machine is slower than it was",
      "Look at what changed between the runs, and at its cooling. Run the standard level on it while it is idle."};
  FindingKind compare_driver{"compare.driver", false, Remedy::fix_software,
                             "A machine has a driver that few like machines have",
                             "Install the version that the others have."};
  FindingKind compare_firmware{"compare.firmware", false, Remedy::fix_software,
                               "A machine has a VBIOS, or firmware of the host or a card, that few like machines have",
                               "Ask the vendor for the version that the others have."};
  FindingKind compare_setting{"compare.setting", false, Remedy::fix_software,
                              "A machine has an ECC mode, power limit or PCIe generation that few like machines have",
                              "Set it as on the others, with nvidia-smi -e or -pl, or in the firmware's settings."};
  FindingKind compare_host{"compare.host", false, Remedy::service,
                           "A machine has less memory, fewer CPUs or slower ports than like machines",
                           "Look for the missing part, or the slow cable, in its own report."};
  FindingKind compare_kernel{"compare.kernel", false, Remedy::fix_software,
                             "A machine has a kernel that few like machines have",
                             "Boot the version that the others have."};
  FindingKind compare_hot{"compare.hot", false, Remedy::service, "A machine runs hotter under load than like machines",
                          "Check its fans, its heat sinks and the air that comes in."};
  FindingKind compare_missing{"compare.missing", true, Remedy::retest, "A host of the roster has no report",
                              "Check that it is up, and run gpuvet on it."};
  FindingKind compare_same_name{"compare.same_name", false, Remedy::none,
                                "Reports with one host name share no GPU, and count as different machines",
                                "If its GPUs were replaced, leave out the reports from before."};
  FindingKind compare_gpu_count{"compare.gpu_count", false, Remedy::retest, "A machine has an odd number of GPUs",
                                "Look for the missing GPU with lspci and dmesg, unless a scheduler hid it."};
  FindingKind compare_verdict{"compare.verdict", false, Remedy::retest,
                              "A report was stored as warn or fail, and its facts now give a better verdict",
                              "Read its report with gpuvet report."};
  FindingKind compare_untested{"compare.untested", true, Remedy::retest,
                               "A report was stored as incomplete, and its facts now give a better verdict",
                               "Run gpuvet on it again."};
  FindingKind compare_unreadable{"compare.unreadable", true, Remedy::retest, "A file could not be compared",
                                 "Copy it again, or run gpuvet again on its machine."};
};

/// A rule names its finding as `code.gpu_lost`.
inline constexpr Codes code;

/// Null where there is none.
const FindingKind* find_code(std::string_view name);

}  // namespace gpuvet::verdict
