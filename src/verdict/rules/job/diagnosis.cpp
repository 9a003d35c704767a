#include "verdict/rules/job/diagnosis.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>

#include "base/shell.hpp"
#include "base/text.hpp"

namespace gpuvet::verdict {

void name_ranks(const JobEvidence& job, const std::set<int>& ranks, Diagnosis& diagnosis) {
  diagnosis.ranks.assign(ranks.begin(), ranks.end());
  for (const int rank : ranks) {
    if (const auto known = job.ranks.find(rank); known != job.ranks.end()) name_host(known->second.host, diagnosis);
  }
}

void name_host(const std::string& host, Diagnosis& diagnosis) {
  auto& hosts = diagnosis.hosts;
  const auto place = std::ranges::lower_bound(hosts, host);
  if (!host.empty() && (place == hosts.end() || *place != host)) hosts.insert(place, host);
}

std::string ranks_text(const std::vector<int>& ascending) {
  constexpr std::size_t longest_list = 40;
  const auto list = ranges(ascending);
  if (list.size() > longest_list) return fmt::format("{} ranks", ascending.size());
  return (ascending.size() == 1 ? "rank " : "ranks ") + list;
}

std::string culprit_text(const Diagnosis& diagnosis) {
  constexpr std::size_t most_hosts = 3;
  auto text = diagnosis.ranks.empty() ? "a rank" : ranks_text(diagnosis.ranks);
  text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  const auto& hosts = diagnosis.hosts;
  if (hosts.empty() || hosts.front() == "localhost") return text;
  if (hosts.size() > most_hosts) return fmt::format("{} on {} hosts", text, hosts.size());
  return fmt::format("{} on {}", text, fmt::join(hosts, ", "));
}

Observation observation_of(const JobEvent& event) {
  auto who = event.process.host.empty() ? "job" : event.process.host;
  if (event.process.rank) who = ranks_text({*event.process.rank});
  return {event.time, who, event.text, event.source};
}

std::string on_host(const std::string& host, const std::string& command) {
  // ssh would take a name that starts with a dash for an option.
  if (host.empty() || host == "localhost" || host == "127.0.0.1" || host.starts_with('-')) return command;
  return fmt::format("ssh {} {}", shell_word(host), command);
}

std::string test_command(const std::string& host, const std::vector<std::string>& gpus) {
  const auto selection = gpus.empty() ? "" : " --gpus " + shell_word(fmt::format("{}", fmt::join(gpus, ",")));
  return on_host(host, "gpuvet --level standard" + selection);
}

void advise_drain(const JobEvidence& job, const std::string& reason, const std::string& repair, Diagnosis& diagnosis) {
  const auto hosts = shell_word(fmt::format("{}", fmt::join(diagnosis.hosts, ",")));
  if (diagnosis.hosts.empty() || !job.ran_under_slurm) {
    diagnosis.action =
        fmt::format("Take the node out of service, and run the job again without it. {} Then test it.", repair);
    diagnosis.command = test_command(diagnosis.hosts.empty() ? "" : diagnosis.hosts.front(), diagnosis.gpus);
    return;
  }
  diagnosis.action = fmt::format("Drain the node, and resubmit the job with --exclude={}. {}", hosts, repair);
  diagnosis.command = fmt::format("scontrol update nodename={} state=drain reason={}", hosts, shell_word(reason));
}

void advise_debugging(Diagnosis& diagnosis) {
  diagnosis.action =
      "Give gpuvet why the logs of all ranks, and the output of dmesg -T from the job's hosts. For the next run, set "
      "these "
      "variables, and add the fr_rank_* files that it leaves.";
  diagnosis.command =
      "export NCCL_DEBUG=INFO TORCH_FR_BUFFER_SIZE=2000 TORCH_NCCL_DUMP_ON_TIMEOUT=1 "
      "TORCH_FR_DUMP_TEMP_FILE=\"$PWD/fr_rank_\"";
}

}  // namespace gpuvet::verdict
