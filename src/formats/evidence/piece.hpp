// What one command's output says of a machine, and the readers that make one. Each throws InputError.
#pragma once

#include <string_view>
#include "model/report.hpp"

namespace gpuvet::formats {

struct Piece {
  /// Such as "nvidia-smi -q".
  std::string source;
  Node node;
  /// These name a GPU by own_gpu() of its place in `node`.
  std::vector<Result> results;
  std::vector<Incident> incidents;
  /// lists: its GPUs are the driver's own list. mentions: they are those that it happens to speak of.
  /// counts: it has nothing to know them by but nvidia-smi's numbers.
  enum class Gpus { lists, mentions, counts } gpus = Gpus::mentions;
  /// Whether their indices are nvidia-smi's.
  bool numbered = false;
  std::int64_t attached_gpus = 0;
  /// When it was made, as it says so.
  std::string made;
};

inline std::string own_gpu(std::size_t place) { return "#" + std::to_string(place); }

/// The reason for a fact that no file has.
inline Unknown not_in_the_files() { return {Absence::not_read, "the dump does not have it"}; }

constexpr std::size_t most_gpus = 1024;

using Lines = std::vector<std::string>;

Piece read_smi_xml(const Lines& lines);
Piece read_smi_query(const Lines& lines);
Piece read_smi_table(const Lines& lines);
Piece read_smi_csv(const Lines& lines);
/// `nvidia-smi -L`, and `nvlink -s` and `-e`, which add to that list.
Piece read_smi_list(const Lines& lines);
Piece read_smi_topology(const Lines& lines);
/// What nvidia-smi prints in place of its answer, or beside it.
Piece read_smi_errors(const Lines& lines);
Piece read_lspci(const Lines& lines);
Piece read_ibstat(const Lines& lines);
Piece read_nccl_tests(const Lines& lines);
Piece read_nvbandwidth(const Lines& lines);
Piece read_nvbandwidth_json(std::string_view json);
Piece read_gpu_burn(const Lines& lines);
Piece read_dcgmi_table(const Lines& lines);
Piece read_dcgmi_json(std::string_view json);

bool is_smi_csv_header(std::string_view line);
bool is_smi_error(std::string_view line);
bool is_lspci_heading(std::string_view line);

}  // namespace gpuvet::formats
