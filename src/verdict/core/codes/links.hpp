// Findings that involve several GPUs or nodes.
#pragma once

#include "model/finding.hpp"

namespace gpuvet::verdict {

struct LinkCodes {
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
};

}  // namespace gpuvet::verdict
