// Splits a file, as it streams in, by host and by the command that printed each line.
//
// Every line goes to the first of these that understands it: the kernel's messages, the start of a tool's output, the
// reader of the output that is under way, and the tools' one-line errors. What is left is either harmless, or looks
// like a fault and is reported as not understood.
#pragma once

#include <map>

#include "formats/evidence/log_collector.hpp"
#include "formats/evidence/reader.hpp"
#include "formats/evidence/repeats.hpp"

namespace gpuvet::formats {

constexpr std::size_t max_evidence_bytes = std::size_t{1} << 30U;

class Splitter {
 public:
  /// `file` is the name that sources cite.
  explicit Splitter(std::string file);
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;
  ~Splitter() = default;

  /// Takes the next bytes. Both throw InputError past a limit.
  void add(std::string_view bytes);
  FileEvidence finish();

 private:
  /// The lines of one host.
  struct Stream {
    HostEvidence evidence;
    OutputList outputs;
    ParsedOutput unread;
    /// The output under way, and what stood before its first line.
    const Format* format = nullptr;
    std::unique_ptr<Reader> reader;
    std::string prefix;
    int lines_since_used = 0;
    std::string command;

    KernelMessages kernel_messages;
    LogCollector logs;
    std::optional<ParsedOutput> bug_report;
    /// In a section of a bug report that holds old errors, such as the installer's log.
    bool is_in_old_section = false;
  };

  Stream& stream_of(std::string_view host);
  bool is_host_label(std::string_view label, std::string_view rest);
  void add_line(std::string_view line);
  bool read(Stream& stream, std::string_view line);

  bool read_kernel_message(Stream& stream, std::string_view line);
  bool read_landmark(Stream& stream, std::string_view line, bool& is_command);
  bool read_start(Stream& stream, std::string_view line, bool is_command);
  bool read_body(Stream& stream, std::string_view line);
  bool read_tool_error(Stream& stream, std::string_view line);
  void add_unread(Stream& stream, std::string_view line);
  bool read_quiet_log_line(Stream& stream, std::string_view line);
  void settle_quiet_log_line();
  Stream& owner_of_log_line(Stream& stream, const LogPrefix& prefix);
  SavedLog& log_of_line(Stream& owner, const LogPrefix& prefix, std::string_view line);

  std::unique_ptr<Reader> new_reader(Stream& stream, const Format& format);
  void keep_outputs(Stream& stream, Reader& reader);
  void close_reader(Stream& stream);
  void close_bug_report(Stream& stream, bool is_whole);

  Cursor cursor_;
  InputFile input_;
  std::map<std::string, Stream, std::less<>> streams_;
  Stream* unnamed_ = nullptr;
  std::string partial_line_, cleaned_line_;
  /// What add() has not reached yet, to see whether a label recurs.
  std::string_view ahead_;
  std::map<std::string, bool, std::less<>> label_recurs_;
  std::size_t kept_outputs_ = 0;

  /// The last log line with no message of interest, if its time has not been read yet.
  std::string quiet_line_;
  Stream *quiet_stream_ = nullptr, *last_log_owner_ = nullptr;
  std::int64_t quiet_lines_ = 0, last_log_line_ = -1;
};

}  // namespace gpuvet::formats
