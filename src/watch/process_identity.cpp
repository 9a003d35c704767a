#include "watch/process_identity.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "inventory/host/limits.hpp"
#include "os/background.hpp"

namespace gpuvet::watch {
namespace {

using Variables = std::map<std::string, std::string, std::less<>>;

/// The variables in which a launcher gives the global rank and the number of ranks.
struct Launcher {
  std::string_view rank, ranks;
};

// The innermost launcher comes first: one Slurm task often starts torchrun, which starts a rank for each GPU.
constexpr auto launchers = std::to_array<Launcher>({{"RANK", "WORLD_SIZE"},
                                                    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                                    {"PMI_RANK", "PMI_SIZE"},
                                                    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}});
// All ranks of a job agree on these, and two jobs on one host differ in at least one.
constexpr auto job_variables = std::to_array<std::string_view>(
    {"MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE", "SLURM_JOB_ID", "SLURM_STEP_ID"});
constexpr std::string_view ras_address_variable = "NCCL_RAS_ADDR", ras_enable_variable = "NCCL_RAS_ENABLE";
constexpr int default_ras_port = 28028, highest_port = 65535, most_ranks = 1 << 24;
// Reading an environment takes the process's memory lock, which a process that is blocked in the kernel may hold.
constexpr double environment_patience_seconds = 0.5;

bool is_needed(std::string_view name) {
  const auto has_it = [&](const Launcher& launcher) { return name == launcher.rank || name == launcher.ranks; };
  return name == ras_address_variable || name == ras_enable_variable || std::ranges::count(job_variables, name) > 0 ||
         std::ranges::any_of(launchers, has_it);
}

Variables needed_variables(const std::string& environment) {
  Variables variables;
  for (const auto& entry : split(environment, '\0')) {
    const auto equals = entry.find('=');
    if (equals != std::string::npos && is_needed(std::string_view(entry).substr(0, equals)))
      variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return variables;
}

Reading<Variables> read_variables(const inventory::Path& folder) {
  const os::Background<Reading<Variables>> reader(
      Unknown{Absence::error, "reading its environment did not end"},
      {[folder](Reading<Variables>& read) { read = inventory::read_bytes(folder / "environ").map(needed_variables); }});
  return reader.get(os::deadline_in(environment_patience_seconds)).first;
}

std::string value_of(const Variables& variables, std::string_view name) {
  const auto found = variables.find(name);
  return found == variables.end() ? "" : found->second;
}

std::optional<int> number_up_to(const std::string& text, int most) {
  const auto number = inventory::parse_count(text).value_or(-1);
  if (number < 0 || number > most) return std::nullopt;
  return static_cast<int>(number);
}

/// Long enough to tell a host's jobs apart, and too short to give away the host names that went into it.
int job_hash(const std::string& description) {
  constexpr std::size_t values = std::size_t{1} << 24U;
  return static_cast<int>(std::hash<std::string>()(description) % values);
}

void read_rank(const Variables& variables, WatchedProcess& process) {
  for (const auto& launcher : launchers) {
    process.rank = number_up_to(value_of(variables, launcher.rank), most_ranks);
    process.ranks = number_up_to(value_of(variables, launcher.ranks), most_ranks);
    if (process.rank && process.ranks) break;
    process.rank = process.ranks = std::nullopt;
  }
  std::string job = fmt::format("process {}", process.pid);
  if (process.ranks.value_or(1) > 1) {
    job = fmt::format("{} ranks", *process.ranks);
    for (const auto name : job_variables) job += "\n" + value_of(variables, name);
  }
  process.job = job_hash(job);
}

std::optional<int> ras_port_in(const Variables& variables) {
  if (value_of(variables, ras_enable_variable) == "0") return std::nullopt;
  const auto address = value_of(variables, ras_address_variable);
  if (address.empty()) return default_ras_port;
  const auto colon = address.rfind(':');
  if (colon == std::string::npos) return std::nullopt;
  return number_up_to(address.substr(colon + 1), highest_port);
}

}  // namespace

inventory::Path process_folder(const inventory::Path& root, std::int64_t pid) {
  return root / "proc" / std::to_string(pid);
}

std::optional<ProcessStat> read_process_stat(const inventory::Path& folder) {
  // The name stands in brackets, and may hold spaces and brackets of its own. proc_pid_stat(5) numbers the fields.
  constexpr std::size_t state = 3, parent = 4, user_ticks = 14, system_ticks = 15;
  const auto text = inventory::read_bytes(folder / "stat").value_or("");
  const auto fields = split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
  if (fields.size() <= system_ticks - state) return std::nullopt;
  const auto number = [&](std::size_t field) { return inventory::parse_count(fields[field - state]).value_or(0); };
  return ProcessStat{.state = fields.front().front(),
                     .parent = number(parent),
                     .cpu_seconds = static_cast<double>(number(user_ticks) + number(system_ticks)) /
                                    static_cast<double>(sysconf(_SC_CLK_TCK))};
}

bool descends_from(const inventory::Path& root, std::int64_t pid, std::int64_t ancestor) {
  constexpr int most_generations = 64;
  for (int generation = 0; pid > 0 && generation < most_generations; ++generation) {
    if (pid == ancestor) return true;
    pid = read_process_stat(process_folder(root, pid)).value_or(ProcessStat{}).parent;
  }
  return false;
}

ProcessIdentity identify_process(const inventory::Path& root, std::int64_t pid) {
  const auto folder = process_folder(root, pid);
  ProcessIdentity identity{.process = {.pid = pid, .cpu_quota = inventory::cpu_quota(root, std::to_string(pid))}};
  auto& process = identity.process;
  if (const auto name = inventory::read_name(folder / "comm"); name.known()) process.name = *name;
  const auto allowed = parse_ranges(inventory::read_keyed(folder / "status", "Cpus_allowed_list:").value_or(""));
  if (allowed && !allowed->empty()) process.allowed_cpus = allowed->size();

  const auto variables = read_variables(folder);
  process.readable = variables.known();
  if (variables.known()) {
    read_rank(*variables, process);
    identity.ras_port = ras_port_in(*variables);
    return identity;
  }
  // Anyone may read a process's parent, which the ranks of one launcher share.
  process.job = job_hash(fmt::format("parent {}", read_process_stat(folder).value_or(ProcessStat{}).parent));
  identity.unread = variables.why();
  if (variables.why().kind == Absence::no_permission)
    identity.unread = Unknown{Absence::no_permission, "the job belongs to another user"};
  if (!inventory::present(folder))
    identity.unread = Unknown{Absence::not_supported, "the job's processes are not in this PID namespace"};
  return identity;
}

}  // namespace gpuvet::watch
