#include "formats/evidence/splitter.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "formats/evidence/fault_signatures.hpp"
#include "formats/evidence/landmarks.hpp"
#include "formats/evidence/line_prefix.hpp"

namespace gpuvet::formats {
namespace {

constexpr std::size_t max_line_bytes = 16U << 20U, max_hosts = 4096, max_distinct_outputs = 16384;
/// A reader gives up after this many lines of something else.
constexpr int max_foreign_lines = 2000;

/// Whether a word before a colon says what the line is, and not where it is from.
bool is_caption(std::string_view label) {
  static const Pattern caption{
      R"((?i)^(?:error|warn(?:ing)?|info|debug|fatal|note|std(?:out|err)|kern(?:el)?|dmesg|output|logs?|msg|message)"
      R"(|nvidia-\w+|\w+error|gpu\d\d?|\S+\.(?:log|txt|out))$)"};
  return caption.found_in(label);
}

/// Whether a line starts with something known, right after its label.
bool shows_evidence(std::string_view rest) {
  return is_log_line(rest) || output_starts().find(rest) || tool_errors().find(rest) ||
         kernel_message_table().find(rest) || contains(rest, "Start of NVIDIA bug report");
}

bool has_content(const ParsedOutput& output) {
  const auto& node = output.node;
  return !node.gpus.empty() || !node.nics.empty() || node.pci.known() || node.software.driver.known() ||
         !output.results.empty() || !output.incidents.empty() || output.log || !output.run_json.empty() ||
         output.is_recognised;
}

}  // namespace

Splitter::Splitter(std::string file) : input_{file} {
  cursor_.source.file = std::move(file);
  unnamed_ = &stream_of("");
}

void Splitter::add(std::string_view bytes) {
  for (auto end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    auto line = bytes.substr(0, end);
    if (!partial_line_.empty()) line = partial_line_.append(line);
    ahead_ = bytes.substr(end);
    bytes.remove_prefix(end + 1);
    ++cursor_.source.line;
    add_line(line);
    partial_line_.clear();
  }
  partial_line_.append(bytes);
  // gpu-burn separates its records with a bare carriage return, and may print no line feed for hours.
  if (const auto last = bytes.rfind('\r');
      last != std::string_view::npos && partial_line_.size() > max_line_bytes / 16) {
    const auto records = partial_line_.size() - (bytes.size() - last);
    ++cursor_.source.line;
    add_line(std::string_view(partial_line_).substr(0, records));
    --cursor_.source.line;
    partial_line_.erase(0, records);
  }
  ahead_ = {};
  if (partial_line_.size() > max_line_bytes) throw InputError("it has a line of more than 16 MiB");
}

Splitter::Stream& Splitter::stream_of(std::string_view host) {
  if (const auto found = streams_.find(host); found != streams_.end()) return found->second;
  if (streams_.size() == max_hosts) throw InputError("it has more than 4,096 hosts");
  auto& stream = streams_[std::string(host)];
  stream.evidence.host = host;
  return stream;
}

bool Splitter::is_host_label(std::string_view label, std::string_view rest) {
  if (streams_.contains(label)) return true;
  if (unnamed_->bug_report || label == "NVRM" || label == "mce" || !shows_evidence(rest) || is_caption(label))
    return false;
  const auto digits = std::ranges::count_if(label, [](char byte) { return byte >= '0' && byte <= '9'; });
  const bool is_number = digits == std::ssize(label);
  // nccl-tests puts the host's name before its own error.
  if (!is_number && trim(rest).starts_with("Test ")) return false;
  if ((digits > 0 && !is_number) || label == "0") return true;
  // A rank of srun or a plain word names a host if it recurs. Line numbers never do, so one look decides for all.
  const auto key = is_number ? "0" : label;
  if (const auto known = label_recurs_.find(key); known != label_recurs_.end()) return known->second;
  if (label_recurs_.size() == max_hosts) return false;
  const auto mark = std::string(label) + ":";
  const bool recurs = contains(ahead_, "\n" + mark) || contains(ahead_, "\n " + mark);
  return label_recurs_.emplace(key, recurs).first->second;
}

void Splitter::add_line(std::string_view line) {
  line = without_terminal_codes(line, cleaned_line_);
  auto* stream = unnamed_;
  // A quotation in a mail.
  while (line.starts_with("> ") || line.starts_with(">>")) line.remove_prefix(line[1] == ' ' ? 2 : 1);
  if (const auto label = label_of(line); !label.empty()) {
    const auto rest = line.substr(std::min(line.size(), line.find(':') + 2));
    if (is_host_label(label, rest)) {
      stream = &stream_of(label);
      line = rest;
    }
  }
  while (!line.empty()) {
    const auto record = line.substr(0, line.find('\r'));
    line.remove_prefix(std::min(line.size(), record.size() + 1));
    if (record.find_first_not_of(" \t") == std::string_view::npos) continue;
    ++(read(*stream, record) ? input_.lines_used : input_.lines_ignored);
  }
}

bool Splitter::read(Stream& stream, std::string_view line) {
  const bool reads_first = stream.reader && stream.format->reads_first;
  if (reads_first && read_body(stream, line)) return true;
  const bool may_matter = !patterns_of_any_line().candidates(line).empty();
  bool is_command = false;
  if (may_matter && !stream.is_in_old_section && read_kernel_message(stream, line)) return true;
  if (may_matter && read_landmark(stream, line, is_command)) return true;
  if (stream.is_in_old_section) return false;
  if (may_matter && read_start(stream, line, is_command)) return true;
  if (stream.reader && !reads_first && read_body(stream, line)) return true;
  if (may_matter && read_tool_error(stream, line)) return true;
  if (may_matter && looks_like_a_fault(line)) {
    add_unread(stream, line);
  } else if (!read_quiet_log_line(stream, line) && line.size() < 200 && contains(line, ":")) {
    cursor_.line_above.source.line = cursor_.source.line;
    cursor_.line_above.text = line;
  }
  return false;
}

bool Splitter::read_landmark(Stream& stream, std::string_view line, bool& is_command) {
  using Kind = Landmark::Kind;
  const auto [landmark, match] = landmarks().find(line);
  if (landmark == nullptr || (landmark->kind >= Kind::section && !stream.bug_report)) return false;
  settle_quiet_log_line();
  switch (landmark->kind) {
    case Kind::command:
      if (is_log_line(match.before())) return false;
      close_reader(stream);
      stream.logs.start_new_logs();
      if (last_log_owner_ != nullptr) last_log_owner_->logs.start_new_logs();
      stream.command = line.substr(match.before().size(), 4096);
      stream.prefix = trim(match.before());
      is_command = true;
      return false;
    case Kind::reboot:
      if (last_log_owner_ != nullptr) last_log_owner_->logs.mark_reboot();
      break;
    case Kind::host_at_boot:
      if (!match["host"].starts_with("localhost")) stream.evidence.host_at_boot = match["host"];
      break;
    case Kind::bug_report:
      close_bug_report(stream, false);
      stream.bug_report = {.format = "nvidia-bug-report.log", .source = cursor_.source};
      break;
    case Kind::section:
    case Kind::old_section:
      close_reader(stream);
      stream.is_in_old_section = landmark->kind == Kind::old_section;
      stream.logs.start_new_logs(match.integer("boots_ago").value_or(0) > 0);
      break;
    case Kind::date:
      if (stream.bug_report->made.empty()) stream.bug_report->made = trim(match.after());
      break;
    case Kind::uname: stream.bug_report->node.hostname = match.text("host"); break;
    case Kind::end_of_bug_report: close_bug_report(stream, true); break;
  }
  return true;
}

void Splitter::close_bug_report(Stream& stream, bool is_whole) {
  if (!stream.bug_report) return;
  auto output = *std::exchange(stream.bug_report, std::nullopt);
  if (!is_whole)
    output.incidents.push_back(
        {IncidentKind::library_error, {}, output.format, "it ends before its last line", std::vector{output.source}});
  stream.outputs.add(std::move(output));
  stream.is_in_old_section = false;
  stream.logs.start_new_logs();
}

std::unique_ptr<Reader> Splitter::new_reader(Stream& stream, const Format& format) {
  cursor_.command = stream.command;
  auto reader = format.make(cursor_);
  reader->output.format = format.name;
  return reader;
}

bool Splitter::read_start(Stream& stream, std::string_view line, bool is_command) {
  const auto [start, match] = output_starts().find(line);
  if (start == nullptr || (stream.bug_report && start->format->outside_bug_reports_only)) return false;
  const auto prefix = trim(match.before());
  cursor_.text = line.substr(prefix.empty() ? 0 : prefix.data() + prefix.size() - line.data());
  const auto give_to = [&, &match = match, rule = start->rule](Reader& reader) {
    return rule->read == nullptr || rule->read(reader, match);
  };
  if (stream.reader && stream.format == start->format && stream.reader->continues_with(start->rule->role)) {
    if (!give_to(*stream.reader)) return false;
  } else {
    auto reader = new_reader(stream, *start->format);
    if (!give_to(*reader)) return false;
    close_reader(stream);
    stream.command.clear();
    stream.format = start->format;
    stream.reader = std::move(reader);
  }
  if (!is_command) stream.prefix = prefix;
  stream.lines_since_used = 0;
  return true;
}

bool Splitter::read_body(Stream& stream, std::string_view line) {
  cursor_.text = without_prefix_like(stream.prefix, line);
  const auto [rule, match] = body_rules_of(*stream.format).find(cursor_.text);
  if (rule != nullptr && (rule->read == nullptr || rule->read(*stream.reader, match))) {
    stream.lines_since_used = 0;
    return true;
  }
  if (++stream.lines_since_used > max_foreign_lines) close_reader(stream);
  return false;
}

bool Splitter::read_tool_error(Stream& stream, std::string_view line) {
  const auto [rule, match] = tool_errors().find(line);
  if (rule == nullptr || is_only_mentioned(match.before())) return false;
  // In a syslog it may be from months ago, so it is left to the rule on lines that look like a fault.
  if (const auto prefix = prefix_of_log_line(match.before()); prefix && prefix->from_program) return false;
  cursor_.text = line;
  const auto reader = new_reader(stream, tool_errors_format());
  if (!rule->read(*reader, match)) return false;
  keep_outputs(match.has("host") ? stream_of(match["host"]) : stream, *reader);
  return true;
}

void Splitter::keep_outputs(Stream& stream, Reader& reader) {
  reader.finish();
  reader.further_outputs.insert(reader.further_outputs.begin(), std::move(reader.output));
  for (auto& output : reader.further_outputs) {
    if (!has_content(output)) continue;
    auto& list = (output.node.hostname.known() ? stream_of(*output.node.hostname) : stream).outputs;
    const auto before = list.size();
    list.add(std::move(output));
    kept_outputs_ += list.size() - before;
  }
  if (kept_outputs_ > max_distinct_outputs)
    throw InputError("it has the output of more than 16,384 different commands");
}

void Splitter::close_reader(Stream& stream) {
  if (stream.reader) keep_outputs(stream, *std::exchange(stream.reader, nullptr));
}

FileEvidence Splitter::finish() {
  if (!partial_line_.empty()) add("\n");
  settle_quiet_log_line();
  // A reader may add a host, so this is a pass of its own.
  for (auto& [host, stream] : streams_) close_reader(stream);

  FileEvidence file{input_};
  for (auto& [host, stream] : streams_) {
    close_bug_report(stream, false);
    auto& outputs = stream.evidence.outputs;
    outputs = stream.outputs.take();
    if (stream.unread.unread_count > 0) outputs.push_back(std::move(stream.unread));
    for (auto& log : stream.logs.logs) {
      outputs.push_back({.format = stream.logs.has_kernel_lines ? "a kernel log" : "",
                         .source = {input_.file},
                         .coverage = ParsedOutput::Coverage::logs,
                         .log = std::move(log)});
    }
    if (!outputs.empty()) file.hosts.push_back(std::move(stream.evidence));
  }
  return file;
}

}  // namespace gpuvet::formats
