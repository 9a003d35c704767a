// Findings about access to the GPUs, the driver, and the run itself.
#pragma once

#include "model/finding.hpp"

namespace gpuvet::verdict {

struct RunCodes {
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
  FindingKind gpu_in_use{
      "gpu.in_use", true, Remedy::retest, "Someone else is using a GPU",
      "To check the running job, use gpuvet watch. To test the GPU, wait for the job to end, or add --force."};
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
  FindingKind gpu_error{"gpu.error", false, Remedy::reset_gpu, "A GPU reported an error while it worked",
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
  FindingKind fabric_starting{"fabric.starting", true, Remedy::retest,
                              "The NVLink fabric is still starting after a boot or a driver load",
                              "Run again in a few minutes. Start the scheduler after nvidia-fabricmanager.service."};
  FindingKind fabric_partitioned{"fabric.partitioned", true, Remedy::fix_software,
                                 "Fabric Manager uses partitions, and a GPU is in no active one",
                                 "This is normal for an idle GPU. To load-test it, activate a partition that has it."};
  FindingKind gpu_other_vendor{"gpu.other_vendor", false, Remedy::none,
                               "The machine has AMD GPUs, which gpuvet does not judge",
                               "Test them with AMD's tools, such as amd-smi and the ROCm Validation Suite."};
  // The run itself
  FindingKind run_slow_load{
      "run.slow_load", true, Remedy::retest, "A library could not be read from disk in time",
      "The GPU is not at fault. Run again once the file is cached, or give a local copy's folder with --libraries."};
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
};

}  // namespace gpuvet::verdict
