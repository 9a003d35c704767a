// Findings about the machine around the GPUs.
#pragma once

#include "model/finding.hpp"

namespace gpuvet::verdict {

struct HostCodes {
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
  FindingKind host_oom_kill{"host.oom_kill", false, Remedy::none, "The kernel ended a process for lack of memory",
                            "Give that job more memory, or make it use less. It says nothing against the hardware."};
  FindingKind host_stall{"host.stall", false, Remedy::none, "A CPU or a task was stuck in the kernel",
                         "If jobs hang, read the call trace that follows this line in dmesg."};
  FindingKind host_nfs_server{
      "host.nfs_server", false, Remedy::fix_software, "An NFS server did not answer",
      "Check that server and the network to it. A job that touches its mount waits until it answers."};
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
};

}  // namespace gpuvet::verdict
