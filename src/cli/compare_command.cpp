#include <unistd.h>

#include <malloc.h>
#include <algorithm>
#include <set>
#include <span>
#include <thread>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/input_file.hpp"
#include "cli/inputs.hpp"
#include "cli/output_file.hpp"
#include "cli/terminal.hpp"
#include "compare/machine.hpp"
#include "formats/roster.hpp"
#include "os/parallel.hpp"
#include "render/redaction.hpp"
#include "verdict/judge.hpp"

namespace gpuvet::cli {
namespace {

struct CompareFlags {
  std::vector<std::string> paths;
  bool bad_hosts = false;
  std::optional<std::string> roster;
  ReportFlags report;
};

constexpr std::size_t most_detailed_reports = 200, most_readers = 8, files_in_a_batch = 100;

struct ReportFile {
  std::string path;
  bool in_folder = false;
  std::vector<compare::Profile> profiles;
  std::string error;
  /// For a dump that does not name its own.
  std::string host;
  bool is_empty = false;
};

std::vector<ReportFile> report_files(const std::vector<std::string>& arguments) {
  std::vector<ReportFile> files;
  for (const auto& argument : arguments) {
    std::error_code error;
    if (!std::filesystem::is_directory(argument, error)) {
      files.push_back({argument});
      continue;
    }
    std::set<std::string> found;
    // Links may lead to one folder twice, or in a circle.
    std::set<std::filesystem::path> folders{std::filesystem::canonical(argument, error)};
    for (std::filesystem::recursive_directory_iterator
             entry(argument, std::filesystem::directory_options::follow_directory_symlink, error),
         end;
         !error && entry != end; entry.increment(error)) {
      const auto& path = entry->path();
      std::error_code ignored;
      if (path.filename().string().starts_with('.') ||
          (entry->is_directory(ignored) && !folders.insert(std::filesystem::canonical(path, ignored)).second)) {
        entry.disable_recursion_pending();
      } else if (entry->is_symlink(ignored) && !entry->exists(ignored)) {
        files.push_back({.path = path, .error = "it is a link that leads nowhere"});
      } else if (entry->is_directory(ignored) && access(path.c_str(), R_OK | X_OK) != 0) {
        entry.disable_recursion_pending();
        files.push_back({.path = path, .error = "it is a folder that may not be read"});
      } else if (!contains({"report.html", "cluster.html", "gpu.log"}, path.filename().string()) &&
                 !entry->is_directory(ignored) && !entry->is_fifo(ignored)) {
        found.insert(path);
      }
    }
    for (const auto& path : found) files.push_back({path, true});
    if (error || found.empty())
      files.push_back({.path = argument, .error = error ? error.message() : "it holds no file"});
  }
  return files;
}

void read_profile(ReportFile& file, bool detailed, compare::MetricKinds& figures) {
  try {
    const auto add = [&](Report report) {
      const auto stored = report.dumped_gpus ? Verdict::pass : report.judgement.verdict;
      file.profiles.push_back(compare::profile_of(verdict::judge(std::move(report)), file.host, detailed, figures));
      file.profiles.back().stored_verdict = stored;
    };
    auto content = load_content(file.path);
    if (auto* any = std::get_if<AnyReport>(&content)) {
      if (auto* report = std::get_if<Report>(any)) return add(std::move(*report));
      // A cluster's report lies beside those of its nodes.
      if (!file.in_folder)
        file.error = "it is a cluster's report, and one node's is needed; those are in the folder nodes beside it";
      return;
    }
    auto& [input, hosts] = std::get<formats::FileEvidence>(content);
    file.is_empty = input.lines_used + input.lines_ignored == 0;
    if (file.is_empty) return;
    // A folder may hold notes too.
    if (hosts.empty() && file.in_folder &&
        !contains(std::vector<std::string>{".json", ".xml"},
                  lower(std::filesystem::path(file.path).extension().string())))
      return complain(file.path + ": it is no report and no dump, and is left out");
    if (hosts.empty()) refuse_as_unknown(file.path);
    for (auto& host : hosts) {
      std::vector<formats::FileEvidence> own{{input}};
      own[0].hosts.push_back(std::move(host));
      add(formats::merge_evidence(std::move(own)));
    }
  } catch (const std::runtime_error& error) {
    const std::string_view what = error.what();
    file.error = what.substr(what.starts_with(file.path + ": ") ? file.path.size() + 2 : 0);
  }
}

void read_profiles(std::vector<ReportFile>& files, compare::MetricKinds& figures) {
  // Or the heap gives its pages back after each report, and faults them in again for the next.
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  const auto readers = std::min<std::size_t>(most_readers, std::thread::hardware_concurrency());
  for (std::size_t first = 0; first < files.size(); first += files_in_a_batch) {
    const auto batch = std::span(files).subspan(first, std::min(files_in_a_batch, files.size() - first));
    os::for_each_parallel(batch.size(), readers, [&](std::size_t at) {
      if (batch[at].error.empty()) read_profile(batch[at], files.size() <= most_detailed_reports, figures);
    });
    // Copied to this thread's heap. Left in the readers', profiles fragment it, and each parse is slower than the last.
    for (auto& file : batch) {
      auto copy = file.profiles;
      std::swap(file.profiles, copy);
    }
  }
}

/// A command that hangs leaves an empty file, and that host must not drop out of the fleet. An empty file of another
/// type than those that were read, such as node3.err, is no dump.
void add_empty_dumps(std::vector<ReportFile>& files, compare::MetricKinds& figures) {
  const auto type_of = [](const ReportFile& file) { return std::filesystem::path(file.path).extension(); };
  std::set<std::filesystem::path> types;
  for (const auto& file : files) {
    if (!file.profiles.empty()) types.insert(type_of(file));
  }
  for (auto& file : files) {
    if (!file.is_empty) continue;
    if (file.in_folder && !types.contains(type_of(file))) {
      complain(file.path + ": it has no text, and is left out");
    } else if (types.empty() || type_of(file) == ".json") {
      file.error = "it has no text";
    } else {
      auto report = formats::merge_evidence({{{file.path}}});
      report.incidents.push_back({Trouble::library_error, {}, "the dump", "its file has no text"});
      file.profiles.push_back(compare::profile_of(verdict::judge(std::move(report)), file.host, true, figures));
      file.profiles.back().stored_verdict = Verdict::pass;
    }
  }
}

/// A folder may also hold the output of an earlier comparison, which may be replaced.
std::vector<std::string> used_inputs(const std::vector<ReportFile>& files, const CompareFlags& flags) {
  std::vector<std::string> used;
  if (flags.roster) used.push_back(*flags.roster);
  for (const auto& file : files) {
    const bool is_report = !file.profiles.empty() || !file.error.empty() || file.path.ends_with(".json");
    if (is_report || !file.in_folder) used.push_back(file.path);
  }
  return used;
}

/// By its file's name, or by its path where two have the same.
void name_hosts(std::vector<ReportFile>& files) {
  const auto stem = [](const ReportFile& file) {
    const std::filesystem::path path = file.path;
    return (path.extension() == ".gz" ? path.stem() : path).stem().string();
  };
  std::map<std::string, int> counts;
  for (const auto& file : files) ++counts[stem(file)];
  for (auto& file : files) file.host = counts[stem(file)] == 1 ? stem(file) : file.path;
}

void learn_names(const compare::Profile& profile, Redaction& redaction) {
  Node node{.hostname = profile.host};
  for (const auto& gpu : profile.gpus) {
    const bool is_uuid = gpu.id.starts_with("GPU-") || gpu.id.starts_with("MIG-");
    node.gpus.push_back({.uuid = is_uuid ? Text(gpu.id) : Text(), .board = {.serial = gpu.serial}});
  }
  redaction.learn(node);
}

/// A name that a shell or scontrol could take for more than a name is left out.
std::string bad_hosts(const Comparison& comparison) {
  std::string text;
  std::set<std::string> seen;
  for (const auto& machine : comparison.hosts) {
    const auto& host = machine.host;
    if ((machine.verdict != Verdict::warn && machine.verdict != Verdict::fail) || !seen.insert(host).second) continue;
    const auto plain = [](unsigned char letter) {
      return std::isalnum(letter) != 0 || contains("._-", std::string(1, static_cast<char>(letter)));
    };
    if (!host.empty() && host[0] != '-' && lower(host) != "all" && std::ranges::all_of(host, plain)) {
      text += host + "\n";
    } else {
      complain(host + " is bad too, and is left out because that is no plain host name");
    }
  }
  return text;
}

int compare_command(const CompareFlags& flags) {
  const auto roster = flags.roster ? parse_file(*flags.roster, formats::max_roster_bytes, formats::parse_roster)
                                   : std::vector<std::string>{};
  auto files = report_files(flags.paths);
  name_hosts(files);
  compare::MetricKinds figures;
  read_profiles(files, figures);
  add_empty_dumps(files, figures);
  protect_inputs(flags.report, used_inputs(files, flags));
  std::vector<compare::Profile> profiles;
  std::vector<UnreadFile> errors;
  Redaction redaction;
  for (auto& file : files) {
    if (!file.error.empty()) {
      complain(file.path + ": " + file.error);
      // A path often has a host's name in it, and a parser's message quotes the file.
      errors.push_back(flags.report.redact
                           ? UnreadFile{"file " + std::to_string(errors.size() + 1), "it could not be read"}
                           : UnreadFile{file.path, file.error});
    }
    for (auto& profile : file.profiles) {
      if (flags.report.redact) learn_names(profile, redaction);
      profiles.push_back(std::move(profile));
    }
  }
  if (profiles.empty()) throw InputError("there is no report to compare");
  auto comparison = compare::compare_profiles(std::move(profiles), std::move(errors), roster);
  for (const auto& host : roster) redaction.learn(Node{.hostname = host});
  if (flags.report.redact) comparison = redaction.apply(std::move(comparison));
  const int status = flags.bad_hosts ? deliver(bad_hosts(comparison), comparison.judgement.verdict, flags.report)
                                     : show_comparison(comparison, flags.report);
  return status != 1 && !comparison.errors.empty() ? 2 : status;
}

}  // namespace

CommandSpec describe_compare() {
  const auto flags = std::make_shared<CompareFlags>();
  CommandSpec command("compare", "Compare two runs, one host over time, or a fleet",
                      [flags] { return compare_command(*flags); });
  command.add("FILE_OR_DIR", flags->paths, "Reports, or folders that hold them").required();
  add_output_flags(command, flags->report);
  command.add("--roster", flags->roster, "HOSTS.txt", "The hosts that must have a report, one a line");
  command.add("--bad-hosts", flags->bad_hosts, "Print only the hosts that warn or fail, one a line")
      .excludes("--format");
  return command;
}

}  // namespace gpuvet::cli
