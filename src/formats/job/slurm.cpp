// The fields and the placeholders in file names are those of Slurm's manual pages for sacct, scontrol and sbatch.
#include "formats/job/slurm.hpp"

#include <fmt/format.h>

#include <map>

#include "base/pattern.hpp"
#include "base/text.hpp"
#include "formats/job/log_time.hpp"

namespace gpuvet::formats {
namespace {

/// By the names that sacct gives them.
using SlurmFields = std::map<std::string, std::string>;

/// Unlike split(), it keeps empty cells.
std::vector<std::string> sacct_cells(std::string_view row) {
  std::vector<std::string> cells;
  for (auto end = row.find('|'); end != std::string_view::npos; end = row.find('|')) {
    cells.emplace_back(row.substr(0, end));
    row.remove_prefix(end + 1);
  }
  cells.emplace_back(row);
  return cells;
}

std::string escaped_for_glob(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (contains("*?[\\", {&letter, 1})) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string output_pattern(std::string_view name, SlurmFields& fields) {
  static const Pattern placeholder{R"(%(?P<width>\d?)(?P<letter>[%A-Za-z]))"};
  static const Pattern array_task{R"(^(?P<array>\d+)_(?P<index>\d+)$)"};
  const auto array = array_task.search(fields["JobID"]);
  const std::map<std::string_view, std::string> values{{"%", "%"},
                                                       {"j", fields["JobIDRaw"]},
                                                       {"A", array ? array.text("array") : fields["JobIDRaw"]},
                                                       {"a", array.text("index")},
                                                       {"x", fields["JobName"]},
                                                       {"u", fields["User"]}};
  auto pattern = name.starts_with('/') ? "" : escaped_for_glob(fields["WorkDir"]) + "/";
  while (const auto match = placeholder.search(name)) {
    pattern += escaped_for_glob(match.before());
    const auto value = values.find(match["letter"]);
    if (value == values.end() || value->second.empty()) {
      pattern += "*";
    } else {
      pattern += escaped_for_glob(fmt::format("{:0>{}}", value->second, match.integer("width").value_or(0)));
    }
    name = match.after();
  }
  return pattern + escaped_for_glob(name);
}

SlurmRecord slurm_record(SlurmFields fields) {
  static const Pattern exit_code{R"(^(?P<status>\d{1,3}):(?P<signal>\d{1,3})$)"};
  SlurmRecord record{.node_list = fields["NodeList"]};
  if (record.node_list == "(null)" || record.node_list == "None assigned") record.node_list.clear();
  auto& job = record.job;
  job.id = fields["JobID"];
  // sacct writes "CANCELLED by 1000".
  job.state = fields["State"].substr(0, fields["State"].find(' '));
  job.start = find_log_time(fields["Start"]);
  job.end = find_log_time(fields["End"]);
  job.failed_node = fields["FailedNode"];
  if (const auto code = exit_code.search(fields["ExitCode"]))
    job.status = code["signal"] == "0" ? *code.integer("status") : -*code.integer("signal");
  if (fields["StdOut"].empty()) fields["StdOut"] = contains(job.id, "_") ? "slurm-%A_%a.out" : "slurm-%j.out";
  for (const auto* stream : {"StdOut", "StdErr"}) {
    if (!fields[stream].empty()) record.output_patterns.push_back(output_pattern(fields[stream], fields));
  }
  return record;
}

}  // namespace

std::optional<SlurmRecord> parse_sacct(std::string_view text) {
  std::vector<std::string> heading;
  std::optional<SlurmRecord> record;
  for (const auto& row : split(text, '\n')) {
    const auto cells = sacct_cells(row);
    if (cells.front() == "JobID") heading = cells;
    if (cells.front() == "JobID" || heading.empty() || cells.size() < heading.size()) continue;
    SlurmFields fields;
    for (std::size_t column = 0; column < heading.size(); ++column) fields[heading[column]] = cells[column];
    const bool is_step = contains(fields["JobID"], ".");
    if (!is_step && record && fields["JobID"] != record->job.id)
      throw InputError(fmt::format("that is an array of jobs. Name one of them, such as {}", record->job.id));
    if (!is_step) record = slurm_record(fields);
    if (record && fields["State"] == "OUT_OF_MEMORY") record->job.step_out_of_memory = true;
  }
  return record;
}

std::optional<SlurmRecord> parse_scontrol_job(std::string_view text) {
  // These run to the end of their line, and may hold spaces.
  static const Pattern long_field{R"((?:^|\s)(?P<key>JobName|WorkDir|StdOut|StdErr)=(?P<value>.*)$)"};
  SlurmFields shown;
  for (const auto& line : split(text, '\n')) {
    const auto long_one = long_field.search(line);
    if (long_one) shown.try_emplace(long_one.text("key"), long_one.text("value"));
    for (const auto& word : split(long_one ? long_one.before() : line, ' ')) {
      const auto equals = word.find('=');
      if (equals == std::string::npos) continue;
      if (word.starts_with("JobId=") && shown.contains("JobId"))
        throw InputError(fmt::format("that is an array of jobs. Name one of them, such as {}_{}", shown["ArrayJobId"],
                                     shown["ArrayTaskId"]));
      shown.try_emplace(word.substr(0, equals), word.substr(equals + 1));
    }
  }
  if (!shown.contains("JobId")) return std::nullopt;
  shown["JobID"] = shown.contains("ArrayTaskId") ? shown["ArrayJobId"] + "_" + shown["ArrayTaskId"] : shown["JobId"];
  shown["JobIDRaw"] = shown["JobId"];
  shown["State"] = shown["JobState"];
  shown["Start"] = shown["StartTime"];
  shown["End"] = shown["EndTime"];
  shown["User"] = shown["UserId"].substr(0, shown["UserId"].find('('));
  return slurm_record(shown);
}

void add_slurm_job(const SlurmJob& slurm, JobEvidence& job) {
  using enum JobEventKind;
  static const std::map<std::string, JobEventKind> endings{{"TIMEOUT", time_limit},
                                                           {"DEADLINE", time_limit},
                                                           {"NODE_FAIL", node_failure},
                                                           {"BOOT_FAIL", node_failure},
                                                           {"PREEMPTED", preempted},
                                                           {"CANCELLED", cancelled},
                                                           {"OUT_OF_MEMORY", host_out_of_memory}};
  job.slurm = slurm;
  job.ran_under_slurm = true;
  job.hosts.insert(slurm.nodes.begin(), slurm.nodes.end());
  // The logs may be in another time zone than Slurm's record, so their own times come first.
  if (!job.start) job.start = slurm.start;
  if (!job.end) job.end = slurm.end;
  // A job is COMPLETING while its Epilog runs.
  if (slurm.state == "COMPLETED" || slurm.state == "COMPLETING") job.exit_status = slurm.status;
  if (slurm.state == "FAILED") job.exit_status = slurm.status == 0 ? 1 : slurm.status.value_or(1);
  const auto ending = endings.find(slurm.step_out_of_memory ? "OUT_OF_MEMORY" : slurm.state);
  if (ending == endings.end()) return;
  job.events.push_back({.kind = ending->second,
                        .process = {.host = slurm.failed_node},

                        .source = {"Slurm's record"},
                        .text = fmt::format("job {} ended as {}", slurm.id, ending->first)});
}

}  // namespace gpuvet::formats
