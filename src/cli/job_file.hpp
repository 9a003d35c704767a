// Reads one of the files that `gpuvet why` is given. It tells the kind of file by its content.
#pragma once

#include <functional>
#include <variant>

#include "formats/job/flight_recorder.hpp"
#include "formats/job/job_log.hpp"

namespace gpuvet::cli {

/// It is not text, or it is damaged.
struct UnreadableFile {
  std::string reason;
};

struct JobFile {
  std::string path;
  /// The first alternative is for a file that is left out on purpose, such as an earlier answer of `why`.
  std::variant<std::monostate, UnreadableFile, formats::JobLog, FlightDump, RasSnapshot> content;
  /// It may be the output of a tool such as nvidia-smi, or a report of gpuvet, which cli/inputs.hpp reads.
  bool may_describe_machine = false;
};

/// Receives the process groups of a dump, which last only as long as the call.
using GroupSink = std::function<void(const std::vector<formats::ParsedDump::Group>&)>;

/// "-" is standard input. It does not throw for a bad file.
JobFile read_job_file(const std::string& path, const GroupSink& take_groups);

/// The paths, with each folder replaced by the files in it that can be evidence. Throws InputError for a path that does
/// not exist, and past the limits on the number and the size of the files.
std::vector<std::string> job_files_under(const std::vector<std::string>& paths);

}  // namespace gpuvet::cli
