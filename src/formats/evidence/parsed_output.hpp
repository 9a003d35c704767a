// What the output of one command says about a machine. A reader makes it, and the Merger combines all of them.
#pragma once

#include <string_view>

#include "formats/evidence/saved_log.hpp"
#include "model/report.hpp"

namespace gpuvet::formats {

constexpr std::size_t max_gpus = 1024;

struct ParsedOutput {
  /// Such as "nvidia-smi -q".
  std::string format;
  /// Its first line.
  Source source;
  /// The `sources` of a GPU are the lines that look like a fault of it.
  Node node;
  /// Where each GPU of `node` first appears, if the reader keeps that.
  std::vector<Source> gpu_lines;
  /// These name a GPU by own_gpu() of its place in `node`.
  std::vector<Result> results;
  std::vector<Incident> incidents;

  /// In falling order of authority. lists: its GPUs are the driver's own list. mentions: they are those that it happens
  /// to speak of. counts: it has no address or UUID for them. logs: they had a fault at some time.
  enum class Coverage { lists, mentions, counts, logs } coverage = Coverage::mentions;
  /// Whose numbers the indices of its GPUs are. CUDA and nvidia-smi may number the same GPUs differently.
  enum class Numbering { none, smi, cuda } numbering = Numbering::none;
  /// Someone copied only some of its lines. It can fail a machine, and cannot pass one alone.
  bool is_excerpt = false;
  std::int64_t attached_gpus = 0;
  /// When it was made, in its own words.
  std::string made;

  /// It counts as an input even if it has no facts.
  bool is_recognised = false;

  std::optional<SavedLog> log;
  /// A report of gpuvet's own that stands in a paste. The caller of the Splitter parses the first into the second.
  std::string run_json;
  std::optional<Report> run;
  std::vector<UnreadLine> unread;
  std::int64_t unread_count = 0;
};

/// What one file has about one host.
struct HostEvidence {
  /// Empty where the file does not name it.
  std::string host;
  /// The name that a boot log gives. It is less certain, because it is often an image's default.
  std::string host_at_boot;
  std::vector<ParsedOutput> outputs;
};

struct FileEvidence {
  InputFile input;
  /// Empty where nothing in the file is known.
  std::vector<HostEvidence> hosts;
};

inline std::string own_gpu(std::size_t place) { return "#" + std::to_string(place); }

/// The reason for a fact that no file has.
inline Unknown not_in_the_files() { return {Absence::not_read, "the dump does not have it"}; }

}  // namespace gpuvet::formats
