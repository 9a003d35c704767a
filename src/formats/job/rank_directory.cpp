#include "formats/job/rank_directory.hpp"

#include <algorithm>

#include "base/pattern.hpp"
#include "formats/job/log_facts.hpp"

namespace gpuvet::formats {
namespace {

/// A job of more ranks than this is not assumed to run on one node.
constexpr int usual_gpus_in_node = 8;

std::optional<int> rank_in_path(const std::string& path) {
  static const Pattern named{
      R"((?i)(?P<node>node[-_]?|local[-_]?)?rank[-_.]?(?P<rank>\d+)[^/]*(?:/std\w+(?:\.log)?)?$)"};
  const auto match = named.search(path);
  if (match.has("node")) return std::nullopt;
  return rank_in(match, "rank");
}

}  // namespace

RankDirectory::RankDirectory(const std::vector<JobLog>& logs) {
  for (const auto& log : logs) learn_hosts(log);
  // torchrun may call the only host "localhost", where NCCL gives its name.
  if (hosts_.size() == 2 && hosts_.erase("localhost") > 0) aliases_["localhost"] = *hosts_.begin();
  decide_on_tasks(logs);
  learn_file_ranks(logs);
  for (const auto& log : logs) {
    size_ = std::max(size_, log.world_size);
    for (const auto& clue : log.clues) {
      if (const auto host = host_of(clue); clue.task && !host.empty()) hosts_by_task_.try_emplace(*clue.task, host);
    }
  }
  for (const auto& log : logs) {
    for (const auto& clue : log.clues) {
      if (const auto rank = stated_rank(clue, log)) learn(*rank, clue, log);
      if (clue.rank && clue.local_rank && clue.rank != clue.local_rank) has_several_nodes_ = true;
    }
    learn_deepspeed_ranks(log);
  }
  learn_nccl_ranks(logs);
  const bool has_several_agents = !tasks_are_ranks_ && hosts_by_task_.size() > 1;
  has_several_nodes_ = has_several_nodes_ || has_several_agents || hosts_.size() > 1 || size_ > usual_gpus_in_node;
}

void RankDirectory::learn_hosts(const JobLog& log) {
  aliases_.insert(log.hosts_by_address.begin(), log.hosts_by_address.end());
  host_labels_.insert(log.host_labels.begin(), log.host_labels.end());
  for (const auto& [host, ranks] : log.ranks_by_host) host_labels_.insert(host);
  for (const auto& clue : log.clues) {
    if (clue.host.empty()) continue;
    hosts_.insert(clue.host);
    // pdsh may have reached the host under another name, or by its address.
    const bool is_own_line = clue.device || clue.local_rank;
    if (is_own_line && host_labels_.contains(clue.label) && !same_host(clue.label, clue.host))
      aliases_.try_emplace(clue.label, clue.host);
  }
}

void RankDirectory::decide_on_tasks(const std::vector<JobLog>& logs) {
  std::map<int, std::tuple<std::string, int, int>> members_by_task;
  for (const auto& log : logs) {
    if (log.has_agent) tasks_are_ranks_ = false;
    for (const auto& clue : log.clues) {
      if (clue.task && (clue.local_rank || (clue.rank && clue.rank != clue.task))) tasks_are_ranks_ = false;
    }
    for (const auto& [process, member] : log.nccl_members) {
      if (!member.clue.task) continue;
      const auto& first = members_by_task.try_emplace(*member.clue.task, process).first->second;
      const bool is_on_another_gpu =
          std::get<0>(first) == std::get<0>(process) && std::get<2>(first) != std::get<2>(process);
      if (is_on_another_gpu) tasks_are_ranks_ = false;
    }
  }
}

/// Where each rank has a file of its own, the lines with no prefix are that rank's too.
void RankDirectory::learn_file_ranks(const std::vector<JobLog>& logs) {
  std::map<const JobLog*, int> single_ranks;
  for (const auto& log : logs) {
    std::set<int> ranks;
    for (const auto& clue : log.clues) {
      if (clue.rank) ranks.insert(*clue.rank);
    }
    if (log.has_agent || log.nccl_members.size() > 1) continue;
    if (ranks.size() == 1) single_ranks[&log] = *ranks.begin();
    const auto named = rank_in_path(log.file);
    if (named && ranks.size() == ranks.count(*named)) ranks_by_file_[&log] = *named;
  }
  if (single_ranks.size() > 1 && 2 * single_ranks.size() >= logs.size()) ranks_by_file_.merge(single_ranks);
}

/// DeepSpeed starts the processes of a host in the order of its list of ranks.
void RankDirectory::learn_deepspeed_ranks(const JobLog& log) {
  for (const auto& [host, ranks] : log.ranks_by_host) {
    for (int local = 0; local < std::ssize(ranks); ++local)
      learn(ranks[local], {.local_rank = local, .host = host}, log);
  }
  std::map<std::string, std::size_t> started;
  for (const auto& clue : log.spawned) {
    const auto host = log.ranks_by_host.size() == 1 ? log.ranks_by_host.begin() : log.ranks_by_host.find(clue.label);
    if (host == log.ranks_by_host.end()) continue;
    if (const auto local = started[host->first]++; local < host->second.size()) learn(host->second[local], clue, log);
  }
}

/// A rank in a communicator is the global rank only if that communicator spans the job.
void RankDirectory::learn_nccl_ranks(const std::vector<JobLog>& logs) {
  for (const auto& log : logs) {
    for (const auto& [process, member] : log.nccl_members) size_ = std::max(size_, member.size);
  }
  // Two GPUs with the same rank show that there are several communicators of that size, so the job is larger.
  std::map<int, std::pair<std::string, std::string>> gpus_by_rank;
  bool spans_job = true;
  for (const auto& log : logs) {
    for (const auto& [process, member] : log.nccl_members) {
      const std::pair gpu(member.clue.host, member.gpu);
      if (member.size == size_ && gpus_by_rank.try_emplace(member.rank, gpu).first->second != gpu) spans_job = false;
    }
  }
  for (const auto& log : logs) {
    for (const auto& [process, member] : log.nccl_members) {
      auto rank = stated_rank(member.clue, log);
      if (!rank && spans_job && member.size == size_) rank = member.rank;
      if (!rank && ranks_by_pid_.contains(*member.clue.pid))
        rank = only_fitting(ranks_by_pid_.at(*member.clue.pid), member.clue, log);
      if (rank) learn(*rank, member.clue, log, member.gpu);
    }
  }
}

void RankDirectory::learn(int rank, const ProcessClue& clue, const JobLog& log, const std::string& gpu) {
  auto& place = places_[rank];
  auto& process = place.process;
  process.rank = rank;
  if (process.host.empty()) process.host = host_of(clue);
  if (process.gpu.empty()) process.gpu = gpu;
  if (!process.pid) process.pid = clue.pid;
  if (!process.local_rank) process.local_rank = clue.local_rank;
  if (!place.task) place.task = clue.task;
  if (!place.device) place.device = clue.device;
  if (place.log == nullptr || clue.pid) place.log = &log;
  if (clue.pid) ranks_by_pid_[*clue.pid].insert(rank);
  if (clue.local_rank) ranks_by_local_rank_[*clue.local_rank].insert(rank);
  size_ = std::max(size_, rank + 1);
}

std::string RankDirectory::host_name(const std::string& host) const {
  const auto alias = aliases_.find(host);
  const auto& name = alias == aliases_.end() ? host : alias->second;
  const auto without_domain = name.substr(0, name.find('.'));
  return hosts_.contains(without_domain) ? without_domain : name;
}

std::string RankDirectory::host_of(const ProcessClue& clue) const {
  if (!clue.host.empty()) return host_name(clue.host);
  if (host_labels_.contains(clue.label) || hosts_.contains(clue.label)) return host_name(clue.label);
  const auto known = hosts_by_task_.find(clue.task.value_or(-1));
  return known == hosts_by_task_.end() ? "" : known->second;
}

std::optional<int> RankDirectory::stated_rank(const ProcessClue& clue, const JobLog& log) const {
  if (clue.rank) return clue.rank;
  if (clue.task && tasks_are_ranks_) return clue.task;
  const auto own = ranks_by_file_.find(&log);
  if (own == ranks_by_file_.end()) return std::nullopt;
  return own->second;
}

/// Process ids repeat from host to host, and in containers they are often the same on all.
std::optional<int> RankDirectory::only_fitting(const std::set<int>& ranks, const ProcessClue& clue,
                                               const JobLog& log) const {
  const auto host = host_of(clue);
  std::vector<int> fitting;
  for (const int rank : ranks) {
    const auto& place = places_.at(rank);
    if (clue.task && place.task && clue.task != place.task) continue;
    if (!host.empty() && !place.process.host.empty() && host != place.process.host) continue;
    if (clue.device && place.device && clue.device != place.device) continue;
    if (clue.local_rank && place.process.local_rank && clue.local_rank != place.process.local_rank) continue;
    fitting.push_back(rank);
  }
  if (fitting.size() > 1) std::erase_if(fitting, [&](int rank) { return places_.at(rank).log != &log; });
  if (fitting.size() != 1) return std::nullopt;
  return fitting.front();
}

JobProcess RankDirectory::resolve(const ProcessClue& clue, const JobLog& log) const {
  JobProcess process{
      .rank = stated_rank(clue, log), .host = host_of(clue), .pid = clue.pid, .local_rank = clue.local_rank};
  if (const auto ranks = ranks_by_pid_.find(clue.pid.value_or(-1)); !process.rank && ranks != ranks_by_pid_.end())
    process.rank = only_fitting(ranks->second, clue, log);
  if (!process.rank && !has_several_nodes_) process.rank = clue.local_rank;
  const bool names_its_node = clue.task || !process.host.empty();
  if (const auto ranks = ranks_by_local_rank_.find(clue.local_rank.value_or(-1));
      !process.rank && names_its_node && ranks != ranks_by_local_rank_.end()) {
    const auto rank = only_fitting(ranks->second, clue, log);
    // The only rank that fits may just be one whose node is not known.
    if (rank &&
        ((clue.task && places_.at(*rank).task) || (!process.host.empty() && !places_.at(*rank).process.host.empty())))
      process.rank = rank;
  }
  if (const auto member = log.nccl_members.find({clue.host, clue.pid.value_or(0), clue.device.value_or(0)});
      member != log.nccl_members.end())
    process.gpu = member->second.gpu;

  if (const auto place = places_.find(process.rank.value_or(-1)); place != places_.end()) {
    const auto& known = place->second.process;
    if (process.host.empty()) process.host = known.host;
    if (process.gpu.empty()) process.gpu = known.gpu;
    if (!process.pid) process.pid = known.pid;
    if (!process.local_rank) process.local_rank = known.local_rank;
  }
  if (process.rank && process.host.empty() && !has_several_nodes_ && !hosts_.empty() && !tasks_are_ranks_)
    process.host = host_name(*hosts_.begin());
  return process;
}

void RankDirectory::describe(JobEvidence& job) const {
  job.size = size_;
  job.hosts_by_address = aliases_;
  for (const auto& host : hosts_) job.hosts.insert(host_name(host));
  for (const auto& [rank, place] : places_) {
    job.ranks[rank] = place.process;
    if (!place.process.host.empty()) job.hosts.insert(place.process.host);
  }
}

}  // namespace gpuvet::formats
