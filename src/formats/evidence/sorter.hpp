// Sorts the lines of a file, as it comes, by host and by the command that printed them.
#pragma once

#include <list>
#include <map>
#include "formats/evidence/saved_log.hpp"

namespace gpuvet::formats {

/// What one file has of one host.
struct HostEvidence {
  /// Empty where the file does not name it.
  std::string host;
  std::vector<Piece> pieces;
  std::list<SavedLog> logs;
};

constexpr std::size_t max_evidence_bytes = std::size_t{1} << 30U;
constexpr std::string_view known_evidence =
    "a gpuvet report or bundle; nvidia-smi's table, -q, -q -x, -L, --query-gpu CSV with its header, topo -m, nvlink -s "
    "or -e; nvidia-bug-report.log; "
    "dmesg, journalctl or syslog; lspci; ibstat; nccl-tests; nvbandwidth; gpu-burn; dcgmi diag";

class Sorter {
 public:
  /// Takes the next bytes. These throw InputError.
  void add(std::string_view bytes);
  /// Empty where nothing in the file is known.
  std::vector<HostEvidence> finish();

  struct Format;

 private:
  struct Stream {
    HostEvidence evidence;
    const Format* format = nullptr;
    Lines lines;
    /// The line above a table.
    std::string last_date;
    bool starts_new_log = true, in_earlier_boot = false, in_bug_report = false;
  };

  void add_line(std::string_view line);
  Stream& stream_of(std::string_view host);
  void add_to(Stream& stream, std::string_view line, std::string_view text);
  bool follows_bug_report(Stream& stream, std::string_view text);
  static void close_section(Stream& stream);

  std::map<std::string, Stream, std::less<>> streams_;
  std::string partial_line_, cleaned_;
  std::size_t kept_bytes_ = 0;
  SavedLog* last_logged_ = nullptr;
};

}  // namespace gpuvet::formats
