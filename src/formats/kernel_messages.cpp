// NVIDIA's messages follow its open kernel modules (kernel-open/nvidia/nv-pci.c and src/nvidia/arch/nvalloc/unix), and
// the others follow Linux 5.4 to 6.14.
#include "formats/kernel_messages.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"
#include "hardware/xids.hpp"
#include "model/pci_address.hpp"
#include "model/start_failure.hpp"

namespace gpuvet::formats {
namespace {

using EventKind = KernelEventKind;
using MessageKind = KernelMessage::Kind;

constexpr std::size_t longest_event_text = 300;

int code_in(const Match& match, std::string_view group) { return static_cast<int>(match.integer(group).value_or(0)); }

bool read_xid(const Match& match, KernelMessage& message) {
  static const Pattern process{R"(^pid=(?:(?P<pid>\d+)|[^,]*), (?:name=(?P<name>[^,<]+))?)"};
  static const Pattern cause{R"(caused by previous Xid (?P<code>\d{1,6}))"};
  static const Pattern warp{R"(Warp Exception on \((?P<tpc>GPC \d{1,3}, TPC \d{1,3}))"};
  auto& event = message.event;
  event.kind = EventKind::xid;
  event.code = code_in(match, "code");
  event.text = trim(match.after().substr(0, longest_event_text));
  event.fatal = event.text.starts_with("Fatal") || contains(event.text, " Fatal ");
  const auto owner = process.search(event.text);
  message.pid = owner.integer("pid");
  if (owner.has("name")) event.programs = {owner.text("name")};
  if (const auto struck = warp.search(event.text)) event.tpcs.emplace().emplace(struck.text("tpc"), 1);
  if (const auto earlier = cause.search(event.text)) message.earlier_xid = code_in(earlier, "code");
  return !event.pci.empty();
}

bool read_sxid(const Match& match, KernelMessage& message) {
  auto& event = message.event;
  event.kind = EventKind::sxid;
  event.code = code_in(match, "code");
  event.text = trim(match.after().substr(0, longest_event_text));
  event.fatal = event.text.starts_with("Fatal") || contains(event.text, " Fatal ");
  // Each SXid comes with lines of raw data, which do not say how bad it is.
  return contains(lower(event.text), "fatal");
}

/// It is the fault of Xid 79, which the driver does not always log.
template <bool AtProbe>
bool read_fell_off(const Match&, KernelMessage& message) {
  message.event.kind = EventKind::xid;
  message.event.code = xid_fell_off_the_bus;
  message.is_echo = true;
  message.at_probe = AtProbe;
  return true;
}

template <StartFailure Cause>
bool read_start_failure(const Match&, KernelMessage& message) {
  message.event.kind = EventKind::init_failed;
  message.event.code = static_cast<int>(Cause);
  message.at_probe = Cause == StartFailure::bar_not_assigned || Cause == StartFailure::not_supported;
  return true;
}

template <MessageKind Kind>
bool read_milestone(const Match& match, KernelMessage& message) {
  message.kind = Kind;
  if (match.has("name")) message.event.text = match["name"];
  return true;
}

bool read_pcie_error(const Match& match, KernelMessage& message) {
  message.event.kind = EventKind::pcie_error;
  message.event.code = match["severity"].starts_with("Correct") ? 0 : 1;
  message.event.fatal = contains(match["severity"], "(Fatal)");
  return true;
}

/// A message of the host that needs no more than its kind. A match of the group `fatal` makes it fatal.
template <EventKind Kind>
bool read_host_fault(const Match& match, KernelMessage& message) {
  message.event.kind = Kind;
  message.event.fatal = match.has("fatal");
  if (match.has("cpu")) message.event.part = "cpu" + match.text("cpu");
  return true;
}

bool read_edac(const Match& match, KernelMessage& message) {
  read_host_fault<EventKind::memory_error>(match, message);
  message.event.part = "mc" + match.text("controller");
  message.event.count = std::min<std::int64_t>(match.integer("count").value_or(0), 1'000'000'000);
  return message.event.count > 0;
}

/// The bits are those of MCi_STATUS, in Intel's manual, volume 3, "Machine-Check Architecture".
bool read_machine_check(const Match& match, KernelMessage& message) {
  const auto status = std::strtoull(match.text("status").c_str(), nullptr, 16);
  const auto bit = [&](unsigned place) { return (status >> place) % 2 == 1; };
  const bool valid = bit(63);
  const bool enabled = bit(60);
  // A memory controller's error is reported by a CPU that has no part in it. AMD's have a code of their own.
  const bool of_memory = (status & 0xef80U) == 0x80 || (contains(match.whole(), "ECC|") && (status & 0xffffU) == 0x11b);
  message.event.kind = of_memory ? EventKind::memory_error : EventKind::machine_check;
  if (!of_memory) message.event.part = "cpu" + match.text("cpu");
  message.event.fatal = bit(61);
  message.harmless_at_boot = !enabled;
  return valid;
}

bool read_firmware_error(const Match& match, KernelMessage& message) {
  message.event.code = match.has("corrected") ? 0 : 1;
  return read_host_fault<EventKind::firmware_error>(match, message);
}

/// A loop device or a volume that is taken away stops too, and so does XFS when a user asks it to.
bool read_file_system_error(const Match& match, KernelMessage& message) {
  read_host_fault<EventKind::file_system_error>(match, message);
  return !match["part"].starts_with("loop") && !contains(message.event.text, "User initiated");
}

std::vector<KernelMessageRule> kernel_message_rules() {
  const auto pci = "(?P<pci>" + pci_address_pattern + ")";
  // The rest of a message whose first line names the GPU. Some logs join the lines.
  const auto continued = "(?:NVRM: (?:The NVIDIA GPU " + pci + ")?.*)?";
  const std::string file_system = R"((?:EXT4-fs|XFS|BTRFS) (?:\w+ )?\((?:device )?(?P<part>[^ ):]+).*)";
  return {
      {R"((?:NVRM: +)?\bXid \((?:PCI:)?)" + pci + R"([^)]*\): +(?P<code>\d{1,6})\b,?)",
       "NVRM: Xid (PCI:0000:9b:00): 119, pid=7, name=python, Timeout", read_xid},
      {R"((?:nvidia-nvswitch\d*: )?SXid \((?:PCI:)?)" + pci + R"(\): +(?P<code>\d{1,6})\b,?)",
       "nvidia-nvswitch3: SXid (PCI:0000:c1:00.0): 20034, Fatal, Link 30 LTSSM Fault Up", read_sxid},
      {continued + "fallen off the bus and", "NVRM: The NVIDIA GPU 0000:3b:00.0 has fallen off the bus and is not",
       read_fell_off<true>},
      {"(?:NVRM: )?GPU (?:at )?(?:PCI:)?" + pci + ":? (?:GPU )?has fallen off the bus",
       "NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.", read_fell_off<false>},
      {"(?:NVRM: )?(?:GPU " + pci + ": |NVRM: )RmInitAdapter failed",
       "NVRM: GPU 0000:3b:00.0: RmInitAdapter failed! (0x62:0x65:1859)", read_start_failure<StartFailure::unknown>},
      {continued + "requires use of the NVIDIA open kernel modules",
       "NVRM: installed in this system requires use of the NVIDIA open kernel modules.",
       read_start_failure<StartFailure::needs_open_module>},
      {"NVRM: (?:GPU " + pci + ": )?GPU does not have the necessary power cables connected",
       "NVRM: GPU 0000:3b:00.0: GPU does not have the necessary power cables connected.",
       read_start_failure<StartFailure::no_power_cable>},
      {R"(NVRM: BAR\d is 0M @ 0x0(?: \(PCI:)" + pci + ")?", "NVRM: BAR1 is 0M @ 0x0 (PCI:0000:3b:00.0)",
       read_start_failure<StartFailure::bar_not_assigned>},
      {continued + R"((?:installed in this system is not supported by|supported through the NVIDIA \S+ Legacy))",
       "NVRM: installed in this system is not supported by open", read_start_failure<StartFailure::not_supported>},
      {"nvidia " + pci + R"(: Direct firmware load for nvidia/\S+ failed)",
       "nvidia 0000:3b:00.0: Direct firmware load for nvidia/570.86.15/gsp_ga10x.bin failed with error -2",
       read_start_failure<StartFailure::firmware_missing>},
      {"NVRM: The NVIDIA GPU " + pci, "NVRM: The NVIDIA GPU 0000:3b:00.0 (PCI ID: 10de:2b85)",
       read_milestone<MessageKind::preamble>},
      {"NVRM: GPU at PCI:" + pci + R"(: (?P<name>GPU-[\w-]+))", "NVRM: GPU at PCI:0000:9b:00: GPU-0123-4567",
       read_milestone<MessageKind::gpu_uuid>},
      {"NVRM: GPU (?:Board Serial Number:|" + pci + R"(: GPU serial number is) (?P<name>\d+))",
       "NVRM: GPU Board Serial Number: 1650000000005", read_milestone<MessageKind::gpu_serial>},
      {"NVRM: loading NVIDIA", "NVRM: loading NVIDIA UNIX x86_64 Kernel Module  565.57.01",
       read_milestone<MessageKind::driver_loaded>},
      {R"(Linux version \d+\.\d)", "Linux version 6.8.0-45-generic", read_milestone<MessageKind::boot>},

      {R"((?:[\w-]+ )?)" + pci + ": (?:AER: +)?PCIe Bus Error: severity=(?P<severity>[^,]*)",
       "nvidia 0000:3b:00.0: PCIe Bus Error: severity=Corrected, type=Physical Layer, (Receiver ID)", read_pcie_error},
      {R"(EDAC MC(?P<controller>\d+): (?P<count>\d+) (?:CE|(?P<fatal>UE))\b)",
       "EDAC MC1: 128 CE memory read error on CPU_SrcID#0_MC#1_Chan#0_DIMM#0", read_edac},
      {R"((?:mce: )?\[Hardware Error\]: Machine check events logged)",
       "mce: [Hardware Error]: Machine check events logged", read_host_fault<EventKind::machine_check_notice>},
      {R"((?:mce: )?\[Hardware Error\]: CPU[: ](?P<cpu>\d+).*(?: Bank \d+|_STATUS\[.*\]): (?:0x)?(?P<status>\w+))",
       "mce: [Hardware Error]: CPU 17: Machine Check: 0 Bank 0: 9000004000010005", read_machine_check},
      {R"((?:\{\d+\})?\[Hardware Error\]: +event severity: (?:(?P<corrected>corrected)|recoverable|(?P<fatal>fatal)))",
       "{1}[Hardware Error]: event severity: recoverable", read_firmware_error},
      {"Memory failure: .*recovery action for", "Memory failure: 0x5e2b3c1: recovery action for dirty LRU page",
       read_host_fault<EventKind::poisoned_page>},
      {R"((?:mce: )?CPU(?P<cpu>\d+): .*above threshold, cpu clock)",
       "CPU3: Core temperature is above threshold, cpu clock is throttled", read_host_fault<EventKind::cpu_throttled>},
      {"mlx5_core " + pci +
           R"(.*(?:(?P<fatal>health compromised|Fatal error|health recovery failed)|Port module event\[error\]))",
       "mlx5_core 0000:0c:00.0: poll_health:825:(pid 0): device's health compromised",
       read_host_fault<EventKind::card_error>},
      {R"(nvme (?P<part>nvme\w+): .*(?:(?P<fatal>Disabling device after reset failure|Removing after probe failure))"
       "|timeout, reset controller|controller is down; will reset)",
       "nvme nvme1: I/O 22 QID 7 timeout, reset controller", read_host_fault<EventKind::drive_error>},
      {file_system + "(?P<fatal>Remounting filesystem read-only|Shutting down filesystem|has been shut down|forced "
                     "readonly)",
       "EXT4-fs (nvme0n1): Remounting filesystem read-only", read_file_system_error},
      {file_system + R"(\): (?:mounted filesystem|Ending clean mount|Ending recovery))",
       "XFS (nvme0n1): Ending clean mount", read_milestone<MessageKind::mounted>},
      {R"((?:Memory cgroup out|Out) of memory[^:]*: Kill(?:ed)? process \d)",
       "Memory cgroup out of memory: Killed process 81220 (python) total-vm:912340000kB",
       read_host_fault<EventKind::oom_kill>},
      {R"((?:watchdog: )?BUG: soft lockup - CPU#\d)",
       "watchdog: BUG: soft lockup - CPU#12 stuck for 22s! [python:4242]", read_host_fault<EventKind::soft_lockup>},
      {R"(INFO: task .{1,40}:\d+ blocked for more than \d)",
       "INFO: task python:4242 blocked for more than 120 seconds.", read_host_fault<EventKind::hung_task>},
      {R"(nfs: server (?P<part>\S{1,255}) not responding)", "nfs: server store1 not responding, still trying",
       read_host_fault<EventKind::nfs_timeout>},
      {R"(nfs: server (?P<part>\S{1,255}) OK)", "nfs: server store1 OK", read_milestone<MessageKind::mounted>}};
}

}  // namespace

const PatternTable<KernelMessageRule>& kernel_message_table() {
  static const PatternTable<KernelMessageRule> table(kernel_message_rules());
  return table;
}

std::optional<KernelMessage> KernelMessages::parse(std::string_view line) {
  const auto [rule, match] = kernel_message_table().find(line);
  if (rule == nullptr) return std::nullopt;
  KernelMessage message{.prefix = match.before()};
  auto& event = message.event;
  event.count = 1;
  event.text = trim(line.substr(match.before().size(), longest_event_text));
  if (const auto address = PciAddress::parse(match["pci"])) event.pci = address->text();
  if (match.has("part")) event.part = match.text("part");
  if (!rule->read(match, message)) return std::nullopt;

  const bool is_of_a_gpu = event.kind == EventKind::xid || event.kind == EventKind::init_failed;
  if (message.kind == MessageKind::fault && is_of_a_gpu && event.pci.empty()) {
    event.pci = announced_gpu_;
    if (event.pci.empty() && event.kind == EventKind::xid) return std::nullopt;
  }
  if (message.kind == MessageKind::gpu_serial && event.pci.empty()) event.pci = announced_gpu_;
  const bool names_a_gpu = message.kind == MessageKind::preamble || message.kind == MessageKind::gpu_uuid;
  announced_gpu_ = names_a_gpu ? event.pci : "";
  return message;
}

}  // namespace gpuvet::formats
