// Reads a job's log in one pass, piece by piece. It keeps only the lines that it recognises, and of a process's
// repeated messages only the first and the last, so its memory depends on the number of ranks and not on the size of
// the log.
#pragma once

#include <string>
#include <string_view>

#include "formats/job/job_log.hpp"
#include "formats/job/kernel_lines.hpp"
#include "formats/job/log_facts.hpp"
#include "formats/job/messages.hpp"

namespace gpuvet::formats {

constexpr std::size_t max_job_log_bytes = std::size_t{64} << 30U;

class JobLogReader {
 public:
  explicit JobLogReader(std::string file) { log_.file = std::move(file); }

  /// A piece may end in the middle of a line. Throws InputError past the limit on distinct messages.
  void add(std::string_view piece);
  JobLog finish();

 private:
  /// Events with the same key are repeats of each other. It has the kind, the process, the peer or the process group,
  /// and the exit status or the rank in that group.
  using EventKey = std::tuple<JobEventKind, ProcessClue, std::string, std::optional<int>>;
  static constexpr int progress_limit = 10;

  void read_line(std::string_view line);
  void read_segment(std::string_view line);
  void note_time(std::string_view line);
  std::optional<double> latest_time();
  void recognise(std::string_view line);
  void recognise_part(std::string_view text, const std::vector<std::size_t>& rows, const PrefixedLine& line);
  bool read_message(const JobMessage& message, const Match& match, std::string_view text, const PrefixedLine& line);
  void read_fact(const JobFact& fact, const Match& match, std::string_view text, const PrefixedLine& line);
  void note_clue(const PrefixedLine& line, bool is_traceback);
  void keep(LoggedEvent logged, std::string_view text);

  JobLog log_;
  JobFactReader facts_;
  KernelLineReader kernel_;
  /// For each key that has been seen: the index of its latest repeat, once there is one.
  std::map<EventKey, std::optional<std::size_t>> repeats_;
  std::int64_t line_number_ = 1, segments_ = 0;
  /// The start of a line that the next piece continues, and of a message that the next line continues.
  std::string unfinished_line_, wrapped_message_;

  /// Most lines have a time that nothing needs, so the latest is kept as text until it is asked for.
  std::string unparsed_time_;
  std::optional<double> latest_time_;
  /// The events with no time of their own, until a later line has one.
  std::set<std::size_t> awaiting_time_;

  /// Lines of progress are counted only at the start and just after an event.
  int progress_lines_ = 0, progress_wanted_ = progress_limit;

  /// PyTorch prints NCCL's own explanation a few lines below its error, with no rank before it.
  ProcessClue last_nccl_error_;
  std::int64_t last_nccl_error_line_ = 0;
};

}  // namespace gpuvet::formats
