#include "formats/job/log_facts.hpp"

#include <algorithm>

#include "formats/job/rank_list.hpp"
#include "model/pci_address.hpp"

namespace gpuvet::formats {
namespace {

/// NCCL packs an address into one number: domain, bus, device and function take 4, 2, 2 and 1 hexadecimal digits.
std::string address_of_bus_id(std::int64_t id) {
  const auto bits = static_cast<std::uint64_t>(id);
  return PciAddress{static_cast<unsigned>(bits >> 20U), static_cast<unsigned>(bits >> 12U) & 0xffU,
                    static_cast<unsigned>(bits >> 4U) & 0xffU, static_cast<unsigned>(bits) & 0xfU}
      .text();
}

void add_communicator_line(const Match& match, const ProcessClue& printer, JobLog& log) {
  const auto rank = rank_in(match, "rank"), size = rank_in(match, "size");
  if (!printer.pid || !printer.device || !rank || !size) return;
  auto& member = log.nccl_members[{printer.host, *printer.pid, *printer.device}];
  if (*size > member.size) {
    member.clue = printer;
    member.rank = *rank;
    member.size = *size;
    member.gpu = address_of_bus_id(match.integer("bus", 16).value_or(0));
  }
  if (match["step"] == "Init COMPLETE") ++member.opened;
  if (!match["step"].starts_with("Init")) ++member.closed;
}

/// "'node1': [0, 1], 'node2': [2, 3]"
void add_rank_mapping(std::string_view mapping, JobLog& log) {
  static const Pattern entry{R"('(?P<host>[^']+)': \[(?P<ranks>[\d, ]*)\])"};
  while (const auto match = entry.search(mapping)) {
    log.ranks_by_host[match.text("host")] = parse_rank_list(match["ranks"]);
    mapping = match.after();
  }
}

}  // namespace

const std::vector<JobFact>& job_facts() {
  using enum JobFactKind;
  static const std::vector<JobFact> facts{
      {communicator,
       R"(rank (?P<rank>\d+) nranks (?P<size>\d+) cudaDev \d+ (?:nvmlDev \d+ )?busId (?P<bus>[0-9a-f]+) [^-]*(?:-\d[^-]*)*- )"
       R"((?P<step>Init START|Init COMPLETE|Destroy COMPLETE|Abort COMPLETE))",
       "NCCL INFO comm 0x55 rank 3 nranks 8 cudaDev 3 nvmlDev 3 busId 18000 commId 0x5b - Init COMPLETE"},
      {address, R"(Bootstrap ?: Using (?:\[\d+\])?[\w.-]+:(?P<address>[^\s<]+)<)",
       "NCCL INFO Bootstrap: Using eth0:192.0.2.1<0>"},
      {worker, R"(ip=(?P<host>[\d.]+), pid=(?P<pid>\d{1,9})\) world_rank=(?P<rank>\d+), local_rank=(?P<local>\d+))",
       "- (node_id=4c93, ip=192.0.2.1, pid=45455) world_rank=9, local_rank=1, node_rank=1"},
      {rank_mapping, R"(global_rank_mapping=defaultdict\()",
       "global_rank_mapping=defaultdict(<class 'list'>, {'node1': [0, 1]})"},
      {spawned, R"(process (?P<pid>\d{1,9}) spawned with command)",
       "process 2184 spawned with command: ['python3', 'train.py']"},
      {summary_host, R"((?:host : |host   +: )(?P<host>[\w.-]+)$)", "  host      : node7"},
      {summary_rank, R"(rank +: (?P<rank>\d+) \(local_rank: (?P<local>\d+)\))", "  rank      : 9 (local_rank: 1)"},
      {summary_exit, R"(exitcode +: (?P<status>-?\d+) \(pid: (?P<pid>\d{1,9})\))", "  exitcode  : -6 (pid: 773)"},
      {wrapped, R"(noticed that process rank \d|has exited due to process rank \d|Process name: \[)",
       "  Process name: [[4711,1],9]"},
      {world_size, R"((?:WORLD_SIZE|world_size)(?:=|: )(?P<size>\d+))",
       "Setting up process group [rank=0, world_size=16]"},
      {progress, R"([Ll]oss\W{0,4}\d|\d ?(?:it/s|s/it)|tokens/s)", "step 100 | loss 2.41"},
  };
  return facts;
}

std::optional<int> rank_in(const Match& match, std::string_view group) {
  const auto number = match.integer(group);
  if (!number || *number < 0 || *number > max_job_ranks) return std::nullopt;
  return static_cast<int>(*number);
}

std::optional<ProcessClue> JobFactReader::add(JobFactKind kind, const Match& match, const ProcessClue& printer,
                                              JobLog& log) {
  const ProcessClue agent{.task = printer.task, .host = printer.host, .label = printer.label};
  switch (kind) {
    case JobFactKind::communicator: add_communicator_line(match, printer, log); break;
    case JobFactKind::address:
      if (!printer.host.empty()) log.hosts_by_address.try_emplace(match.text("address"), printer.host);
      break;
    case JobFactKind::worker:
      log.clues.insert({.rank = rank_in(match, "rank"),
                        .local_rank = rank_in(match, "local"),
                        .pid = match.integer("pid"),
                        .host = match.text("host")});
      break;
    case JobFactKind::rank_mapping:
      if (log.ranks_by_host.empty()) add_rank_mapping(match.after(), log);
      break;
    case JobFactKind::spawned:
      log.has_agent = true;
      log.spawned.push_back(agent);
      log.spawned.back().pid = match.integer("pid");
      break;
    case JobFactKind::world_size: log.world_size = std::max(log.world_size, rank_in(match, "size").value_or(0)); break;
    case JobFactKind::summary_host:
      summaries_[agent] = agent;
      summaries_[agent].host = match["host"];
      break;
    case JobFactKind::summary_rank: {
      auto& entry = summaries_.try_emplace(agent, agent).first->second;
      entry.rank = rank_in(match, "rank");
      entry.local_rank = rank_in(match, "local");
      break;
    }
    case JobFactKind::summary_exit: {
      auto entry = summaries_.try_emplace(agent, agent).first->second;
      summaries_.erase(agent);
      entry.pid = match.integer("pid");
      log.has_agent = true;
      return entry;
    }
    case JobFactKind::wrapped:
    case JobFactKind::progress: break;
  }
  return std::nullopt;
}

}  // namespace gpuvet::formats
