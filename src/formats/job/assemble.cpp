#include "formats/job/assemble.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <filesystem>

#include "base/pattern.hpp"
#include "base/text.hpp"
#include "formats/job/log_time.hpp"
#include "formats/job/rank_directory.hpp"

namespace gpuvet::formats {
namespace {

/// The ranks of one job fail within a timeout of each other, and timeouts are seldom longer than this.
constexpr double longest_gap_in_failure = 3 * 3600;
/// A rank exits once, and times out once. Reports of that which are further apart than this are of different runs.
constexpr double longest_gap_in_report = 120;

/// What tells one run of a job from another.
class RunSignature {
 public:
  explicit RunSignature(const JobLog& log) : slurm_id_(slurm_id_of(log)), start_(log.start), end_(log.end) {
    for (const auto& [process, member] : log.nccl_members) processes_.try_emplace({member.size, member.rank}, process);
    // Within one log, equal ranks are those of different communicators.
    if (processes_.size() < log.nccl_members.size()) processes_.clear();
    for (const auto& [event, clue, is_about_host] : log.events) {
      const auto number = clue.rank ? clue.rank : clue.task;
      const auto time = event.time.best();
      if (!failure_ && (is_final(event) || event.is_uncaught)) failure_ = event.time.latest;
      if (number && time && is_final(event)) endings_.try_emplace({event.kind, clue.rank.has_value(), *number}, *time);
    }
  }

  bool contradicts(const RunSignature& other) const {
    if (!slurm_id_.empty() && !other.slurm_id_.empty() && slurm_id_ != other.slurm_id_) return true;
    if (failure_ && other.failure_ && std::abs(seconds_from(*failure_, *other.failure_)) > longest_gap_in_failure)
      return true;
    const bool is_at_another_time =
        start_ && end_ && other.start_ && other.end_ &&
        std::max(seconds_from(*end_, *other.start_), seconds_from(*other.end_, *start_)) > longest_gap_in_report;
    // A log of one node or one rank may show only a communicator of part of the job, whose ranks repeat elsewhere.
    const auto restarted = [&](const auto& entry) {
      const auto own = processes_.find(entry.first);
      if (own == processes_.end()) return false;
      const auto& [host, pid, device] = own->second;
      const auto& [other_host, other_pid, other_device] = entry.second;
      return is_at_another_time || (host == other_host && device == other_device && pid != other_pid);
    };
    const auto ended_again = [&](const auto& entry) {
      const auto own = endings_.find(entry.first);
      return own != endings_.end() && std::abs(seconds_from(own->second, entry.second)) > longest_gap_in_report;
    };
    return std::ranges::any_of(other.processes_, restarted) || std::ranges::any_of(other.endings_, ended_again);
  }

  void absorb(RunSignature other) {
    if (slurm_id_.empty()) slurm_id_ = other.slurm_id_;
    if (other.start_ && (!start_ || seconds_from(*start_, *other.start_) < 0)) start_ = other.start_;
    if (other.end_ && (!end_ || seconds_from(*end_, *other.end_) > 0)) end_ = other.end_;
    if (!failure_) failure_ = other.failure_;
    processes_.merge(other.processes_);
    endings_.merge(other.endings_);
  }

  std::optional<double> end() const { return end_; }

 private:
  static std::string slurm_id_of(const JobLog& log) {
    static const Pattern default_name{R"((?:^|/)slurm-(?P<job>\d+)\.(?:out|err)(?:\.gz)?$)"};
    const auto named = default_name.search(log.file);
    return named ? named.text("job") : log.slurm_id;
  }

  static bool is_final(const JobEvent& event) {
    using enum JobEventKind;
    return event.kind == exited || event.kind == collective_timeout || event.kind == illegal_access ||
           event.kind == gpu_error || event.kind == ecc_error;
  }

  static double seconds_from(double from, double to) {
    const double start = with_year(from, to);
    return with_year(to, start) - start;
  }

  std::string slurm_id_;
  std::optional<double> start_, end_, failure_;
  /// By the size of a communicator and the rank in it.
  std::map<std::pair<int, int>, std::tuple<std::string, int, int>> processes_;
  /// By the kind of event, whether the number is a rank or a task, and that number.
  std::map<std::tuple<JobEventKind, bool, int>, double> endings_;
};

/// Before version 2.3, PyTorch printed only the rank within the process group. For a timeout that is the best there is,
/// unless one number timed out in two collectives, and so is a rank of several groups.
bool can_take_group_ranks(const std::vector<JobLog>& logs) {
  std::map<std::optional<int>, std::optional<std::int64_t>> sequences;
  for (const auto& log : logs) {
    for (const auto& [event, clue, is_about_host] : log.events) {
      if (event.kind != JobEventKind::collective_timeout) continue;
      const auto sequence = event.collective.sequence;
      if (clue.rank || sequences.try_emplace(event.collective.rank_in_group, sequence).first->second != sequence)
        return false;
    }
  }
  return true;
}

void note_clean_end(const std::vector<JobLog>& logs, JobEvidence& job) {
  int closed = 0, open = 0;
  for (const auto& log : logs) {
    for (const auto& [process, member] : log.nccl_members)
      ++(member.closed >= std::max(member.opened, 1) ? closed : open);
  }
  job.closed_communicators = closed > 0 && open == 0 && closed >= job.size;
  std::set<std::pair<std::string, int>> finished;
  for (const auto& event : job.events) {
    if (event.kind != JobEventKind::finished) continue;
    // torchrun reports all its ranks at once, and DeepSpeed each process.
    if (!event.process.pid) job.exited_cleanly = true;
    finished.emplace(event.process.host, event.process.pid.value_or(0));
  }
  if (job.size > 0 && std::ssize(finished) >= job.size) job.exited_cleanly = true;
}

bool has_word(std::string_view text, std::string_view word) {
  const auto is_inside_word = [&](std::size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if (!is_inside_word(at - 1) && !is_inside_word(at + word.size())) return true;
  }
  return false;
}

void settle_year(std::optional<double>& time, double reference) {
  if (time) time = with_year(*time, reference);
}

}  // namespace

std::vector<std::vector<JobLog>> sort_into_jobs(std::vector<JobLog> logs) {
  std::vector<std::pair<RunSignature, std::vector<JobLog>>> runs;
  for (auto& log : logs) {
    RunSignature signature(log);
    // Files come sorted by path, so those of one job are usually neighbours.
    const auto run =
        std::find_if(runs.rbegin(), runs.rend(), [&](const auto& each) { return !each.first.contradicts(signature); });
    if (run == runs.rend()) {
      runs.emplace_back(std::move(signature), std::vector<JobLog>{}).second.push_back(std::move(log));
    } else {
      run->first.absorb(std::move(signature));
      run->second.push_back(std::move(log));
    }
  }
  double reference = 0;
  for (const auto& run : runs) reference = std::max(reference, run.first.end().value_or(0));
  std::ranges::stable_sort(runs, {},
                           [&](const auto& run) { return with_year(run.first.end().value_or(reference), reference); });
  std::vector<std::vector<JobLog>> jobs;
  jobs.reserve(runs.size());
  for (auto& run : runs) jobs.push_back(std::move(run.second));
  return jobs;
}

JobEvidence assemble_job(const std::vector<JobLog>& logs) {
  JobEvidence job;
  const RankDirectory directory(logs);
  directory.describe(job);
  const bool takes_group_ranks = can_take_group_ranks(logs);
  std::optional<double> dated;
  for (const auto& log : logs) {
    if (job.name.empty()) job.name = log.file;
    job.shows_progress = job.shows_progress || log.shows_progress;
    job.ran_under_slurm = job.ran_under_slurm || log.mentions_slurm || contains(log.file, "slurm-");
    for (const auto& time : {log.start, log.end}) {
      if (time && has_year(*time)) dated = time;
    }
    for (const auto& [logged, clue, is_about_host] : log.events) {
      auto& event = job.events.emplace_back(logged);
      auto& process = event.process;
      process = directory.resolve(clue, log);
      if (is_about_host) process = {.host = process.host};
      if (takes_group_ranks && !process.rank && event.kind == JobEventKind::collective_timeout)
        process.rank = event.collective.rank_in_group;
      event.peer = directory.host_name(event.peer);
      event.is_agent = clue.task && !directory.tasks_are_ranks() && !clue.rank && !clue.local_rank && !clue.pid &&
                       !clue.host.empty();
      if (!process.rank) continue;
      job.ranks.try_emplace(*process.rank, process);
      job.size = std::max(job.size, *process.rank + 1);
    }
  }
  for (const auto& log : logs) {
    auto start = log.start, end = log.end;
    if (dated) settle_year(start, *dated);
    if (dated) settle_year(end, *dated);
    if (start) job.start = std::min(*start, job.start.value_or(*start));
    if (end) job.end = std::max(*end, job.end.value_or(*end));
  }
  note_clean_end(logs, job);
  return job;
}

std::string host_in_path(const std::string& path, const std::set<std::string>& known_hosts) {
  static const Pattern tool_words{
      R"((?i)^(?:(?:dmesg|kernel|kern|journalctl|journal|syslog|messages|nvidia-smi|nvidia-bug-report|ibstat|lspci)[-_.])?)"
      R"((?P<host>[a-z][\w-]*?\d[\w-]*?)(?:[-_](?:dmesg|kernel|journal|syslog))?(?:\..*)?$)"};
  const std::filesystem::path file(path);
  const std::string name = file.filename();
  if (known_hosts.contains(file.stem())) return file.stem();
  std::string longest;
  for (const std::string& part : {name, file.parent_path().filename().string()}) {
    for (const auto& host : known_hosts) {
      if (host.size() > longest.size() && (has_word(part, host) || same_host(file.stem().string(), host)))
        longest = host;
    }
    if (!longest.empty()) return longest;
  }
  return tool_words.search(name).text("host");
}

void settle_years(WhyEvidence& evidence) {
  std::optional<double> dated;
  const auto consider = [&](std::optional<double> time) {
    if (time && has_year(*time)) dated = std::max(*time, dated.value_or(*time));
  };
  for (const auto& job : evidence.jobs) {
    consider(job.end);
    if (job.slurm) consider(job.slurm->start);
    for (const auto& event : job.events) consider(event.time.best());
  }
  if (!dated) {
    for (const auto& fault : evidence.faults) consider(fault.time);
  }
  if (!dated) return;
  for (auto& fault : evidence.faults) settle_year(fault.time, *dated);
  for (auto& job : evidence.jobs) {
    const double reference = job.end && has_year(*job.end) ? *job.end : *dated;
    settle_year(job.start, reference);
    settle_year(job.end, reference);
    for (auto& event : job.events) {
      settle_year(event.time.earliest, reference);
      settle_year(event.time.latest, reference);
    }
  }
}

}  // namespace gpuvet::formats
