#include "formats/evidence/sorter.hpp"
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <utility>
#include "base/text.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {

/// How a command's output is known, and which of its lines its reader wants. Both tests get a trimmed line.
struct Sorter::Format {
  bool (*starts)(std::string_view);
  bool (*wants)(std::string_view);
  Piece (*read)(const Lines&);
  /// A line that starts it may also go on with it.
  bool goes_on = false;
};

namespace {

using Line = std::string_view;

constexpr std::size_t longest_kept_line = 16U << 20U, most_kept_bytes = 64U << 20U, most_hosts = 4096,
                      most_pieces = 4096;

bool mentions_any(Line line, std::initializer_list<Line> parts) {
  return std::ranges::any_of(parts, [&](Line part) { return contains(line, part); });
}
bool starts_with_any(Line line, std::initializer_list<Line> starts) {
  return std::ranges::any_of(starts, [&](Line start) { return line.starts_with(start); });
}
bool any_line(Line) { return true; }

/// It ends with its last bracket, as a prompt or a fence may follow.
Piece read_json(const Lines& lines) {
  auto json = fmt::format("{}", fmt::join(lines, "\n"));
  json.erase(json.rfind('}') + 1);
  const auto start = Line(json).substr(0, 200);
  if (contains(start, "\"nvbandwidth\"")) return read_nvbandwidth_json(json);
  return mentions_any(json, {"\"DCGM Diagnostic\"", "\"DCGM GPU Diagnostic\""}) ? read_dcgmi_json(json) : Piece{};
}

const std::vector<Sorter::Format>& formats() {
  static const std::vector<Sorter::Format> all{
      {[](Line line) { return starts_with_any(line, {"<nvidia_smi_log"}); },
       [](Line line) { return line.starts_with('<') && !starts_with_any(line, {"<?", "<!"}); }, read_smi_xml, true},
      {[](Line line) { return line.starts_with("==") && contains(line, "NVSMI LOG"); }, any_line, read_smi_query},
      {[](Line line) { return line.starts_with("| NVIDIA-SMI "); }, [](Line line) { return line.starts_with('|'); },
       read_smi_table},
      {[](Line line) { return starts_like(line, "GPU 9") && contains(line, "(UUID: "); },
       [](Line line) { return starts_with_any(line, {"Link ", "NVML: "}); }, read_smi_list, true},
      {[](Line line) {
         return line.starts_with("GPU0") && line.size() > 4 &&
                starts_with_any(trim(line.substr(4)), {"GPU1", "CPU ", "NIC0", "mlx"});
       },
       [](Line line) { return starts_like(line, "GPU9"); }, read_smi_topology},
      {is_lspci_heading,
       [](Line line) {
         return starts_with_any(line, {"LnkCap:", "LnkSta:", "ACSCtl:", "Kernel driver", "NUMA node", "Bus:", "!!!"});
       },
       read_lspci, true},
      {[](Line line) { return line.starts_with("CA '"); }, [](Line line) { return contains(line, ":"); }, read_ibstat,
       true},
      {[](Line line) {
         return starts_with_any(line, {"# nThread", "# Collective test starting", "# nccl-tests version"});
       },
       [](Line line) {
         return !contains(line, "NCCL INFO") || starts_like(line, "9") || line.starts_with('#') ||
                mentions_any(line, {"NCCL version", "set by environment"});
       },
       read_nccl_tests, true},
      {[](Line line) { return line.starts_with("nvbandwidth Version:"); }, any_line, read_nvbandwidth},
      {[](Line line) {
         return (starts_like(line, "9") && contains(line, "%  proc'd:")) ||
                (line.starts_with("Initialized device ") && contains(line, " MB of memory"));
       },
       [](Line line) {
         return line.starts_with("Tested ") || (starts_like(line, "GPU 9") && mentions_any(line, {": OK", ": FAULTY"}));
       },
       read_gpu_burn, true},
      {[](Line line) { return line.starts_with("| Diagnostic "); },
       [](Line line) { return starts_with_any(line, {"|", "+"}); }, read_dcgmi_table},
      {[](Line line) { return line == "{" || line.starts_with("{\""); }, any_line, read_json, true},
      {is_smi_csv_header, any_line, read_smi_csv}};
  return all;
}

const Sorter::Format* format_started_by(Line line) {
  const auto found = std::ranges::find_if(formats(), [&](const Sorter::Format& format) { return format.starts(line); });
  return found == formats().end() ? nullptr : &*found;
}

bool starts_bug_report(Line line) { return line.starts_with("Start of NVIDIA bug report"); }
bool is_known_line(Line line) {
  return format_started_by(line) != nullptr || is_smi_error(line) || starts_bug_report(line) || parse_log_line(line);
}

/// Without a terminal's codes for colours and titles, and with plain spaces for those that do not break.
void clean(Line line, std::string& cleaned) {
  cleaned.clear();
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line.substr(at, 2) == "\x1b[") {
      at = std::min(line.find_first_not_of("0123456789;?", at + 2), line.size());
    } else if (line.substr(at, 2) == "\x1b]") {
      at = std::min(line.find('\a', at), line.size());
    } else if (line.substr(at, 2) == "\xc2\xa0") {
      cleaned += ' ';
      ++at;
    } else if (line.substr(at, 3) == "\xef\xbb\xbf") {
      at += 2;
    } else {
      cleaned += line[at];
    }
  }
}

/// The "host" of "host: text", as pdsh, clush and srun -l write it. Empty where there is none.
Line prefix_of(Line text) {
  constexpr Line letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  const auto end = text.find_first_not_of(letters);
  const bool is_prefix = end < text.size() && text[end] == ':' &&
                         (end + 1 == text.size() || text[end + 1] == ' ' || text[end + 1] == '\t');
  return is_prefix ? text.substr(0, end) : "";
}

}  // namespace

void Sorter::add(std::string_view bytes) {
  // gpu-burn parts its records with a bare carriage return.
  for (auto end = bytes.find('\n'); end != Line::npos; bytes.remove_prefix(end + 1), end = bytes.find('\n')) {
    auto whole = partial_line_.empty() ? bytes.substr(0, end) : Line(partial_line_.append(bytes.substr(0, end)));
    for (auto part = whole.find('\r'); part != Line::npos; whole.remove_prefix(part + 1), part = whole.find('\r'))
      add_line(whole.substr(0, part));
    add_line(whole);
    partial_line_.clear();
  }
  if (partial_line_.append(bytes).size() > longest_kept_line) throw InputError("it has a line of more than 16 MiB");
}

Sorter::Stream& Sorter::stream_of(std::string_view host) {
  if (const auto found = streams_.find(host); found != streams_.end()) return found->second;
  if (streams_.size() == most_hosts) throw InputError("it has more than 4,096 hosts");
  auto& stream = streams_[std::string(host)];
  stream.evidence.host = host;
  return stream;
}

void Sorter::add_line(std::string_view line) {
  if (line.find('\x1b') != Line::npos || line.find('\xc2') != Line::npos || line.find('\xef') != Line::npos) {
    clean(line, cleaned_);
    line = cleaned_;
  }
  // A quotation in a mail, and mpirun --tag-output.
  while (line.starts_with('>')) line.remove_prefix(line.starts_with("> ") ? 2 : 1);
  if (const auto tag = line.starts_with('[') ? line.substr(0, 24).find(">:") : Line::npos; tag != Line::npos)
    line.remove_prefix(tag + 2);
  auto text = trim(line);
  if (text.empty() || text.starts_with("```")) return;

  // A word and a colon are a host's name once something known has followed them, and they were no part of it.
  auto host = prefix_of(text);
  const auto rest = text.substr(std::min(text.size(), host.size() + 1));
  if (!host.empty() && !streams_.contains(host) &&
      (stream_of("").in_bug_report || is_known_line(text) || rest.empty() || contains(rest.substr(0, 3), "{\"") ||
       !is_known_line(trim(rest))))
    host = "";
  if (!host.empty()) {
    line = rest;
    text = trim(rest);
  }
  if (!text.empty()) add_to(stream_of(host), line, text);
}

bool Sorter::follows_bug_report(Stream& stream, std::string_view text) {
  if (starts_bug_report(text)) {
    stream.in_bug_report = true;
    stream.evidence.pieces.push_back({"nvidia-bug-report.log"});
  }
  if (!stream.in_bug_report) return false;
  auto& own = *std::ranges::find(stream.evidence.pieces, "nvidia-bug-report.log", &Piece::source);
  if (text.starts_with("Date: ") && own.made.empty()) own.made = text.substr(6);
  if (text.starts_with("uname: Linux ")) own.node.hostname = value_after(text, "Linux ", " ");
  if (text.starts_with("End of NVIDIA bug report")) stream.in_bug_report = false;
  if (!text.starts_with("________________________________________") && !text.starts_with("journalctl -b") &&
      !text.starts_with("/usr/bin/") && !text.starts_with("/var/log/"))
    return false;
  close_section(stream);
  stream.starts_new_log = true;
  stream.in_earlier_boot = text.starts_with("journalctl -b -") && !text.starts_with("journalctl -b -0");
  return true;
}

void Sorter::add_to(Stream& stream, std::string_view line, std::string_view text) {
  if (follows_bug_report(stream, text)) return;
  if (stream.evidence.pieces.size() + stream.evidence.logs.size() > most_pieces)
    throw InputError("it has the output of more than 4,096 commands");
  if (const auto logged = stream.format != nullptr && stream.format->read == read_nccl_tests && contains(text, "NCCL ")
                              ? std::nullopt
                              : parse_log_line(text)) {
    // A bug report's logs are its own host's, whatever that was called then.
    const bool names_host = stream.evidence.host.empty() && !stream.in_bug_report && !logged->host.empty() &&
                            !logged->host.starts_with("localhost");
    auto& owner = names_host ? stream_of(logged->host) : stream;
    if (std::exchange(owner.starts_new_log, false))
      owner.evidence.logs.emplace_back().is_of_an_earlier_boot = owner.in_earlier_boot;
    owner.evidence.logs.back().add(*logged);
    // A program's line names no host, and is of the log that it stands in.
    if (logged->from_kernel) last_logged_ = &owner.evidence.logs.back();
    if (!logged->from_kernel && last_logged_ != nullptr && streams_.size() <= 2 && logged->date &&
        !stream.in_bug_report)
      last_logged_->add(*logged);
    return;
  }
  if ((text.starts_with("-- Boot ") || text == "-- Reboot --") && last_logged_ != nullptr) last_logged_->mark_reboot();
  if (is_smi_error(text)) return stream.evidence.pieces.push_back(read_smi_errors({std::string(text)}));

  const auto* started = format_started_by(text);
  // The files in a bug report hold JSON and commas of their own.
  if (started != nullptr && stream.in_bug_report && (started->read == read_json || started->read == read_smi_csv))
    started = nullptr;
  // Each run of a list starts again from its first GPU, and each of nccl-tests follows the last one's end.
  const bool again = started != nullptr && started == stream.format &&
                     (started->read == read_smi_list ? text.starts_with("GPU 0:")
                                                     : started->read == read_nccl_tests && stream.lines.size() > 3);
  if (started != nullptr && (started != stream.format || !started->goes_on || again)) {
    close_section(stream);
    stream.format = started;
    if (started->read == read_smi_table && parse_clock(stream.last_date))
      stream.evidence.pieces.push_back({.made = stream.last_date});
  }
  if (starts_like(text, "aaa aaa _9 99:99:99")) stream.last_date = text;
  if (stream.format == nullptr || (started == nullptr && !stream.format->wants(text))) return;
  stream.lines.emplace_back(line);
  kept_bytes_ += line.size() + sizeof(std::string);
  if (kept_bytes_ > most_kept_bytes) throw InputError("beside any kernel log, it has more than 64 MiB of output");
}

void Sorter::close_section(Stream& stream) {
  if (stream.format != nullptr)
    stream.evidence.pieces.push_back(std::exchange(stream.format, nullptr)->read(std::exchange(stream.lines, {})));
}

std::vector<HostEvidence> Sorter::finish() {
  add("\n");
  std::vector<HostEvidence> hosts;
  for (auto& [name, stream] : streams_) {
    close_section(stream);
    auto& evidence = stream.evidence;
    if (stream.in_bug_report)
      evidence.pieces.push_back(
          {.incidents = {{Trouble::library_error, {}, "the bug report", "it ends before its last line"}}});
    std::erase_if(evidence.logs, [](const SavedLog& log) { return !log.has_kernel_lines(); });
    if (!evidence.logs.empty() ||
        std::ranges::any_of(evidence.pieces, [](const Piece& piece) { return !piece.source.empty(); }))
      hosts.push_back(std::move(evidence));
  }
  return hosts;
}

}  // namespace gpuvet::formats
