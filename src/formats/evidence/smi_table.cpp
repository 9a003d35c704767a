// The table that nvidia-smi prints with no flags, and what it says when it cannot.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "base/text.hpp"
#include "formats/evidence/smi_tree.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {

namespace {

using Cells = std::vector<std::vector<std::string>>;

/// Each cell as its words. A slash parts words too, but for that of N/A.
Cells table_cells(std::string line) {
  for (auto at = line.find('/'); at != std::string::npos; at = line.find('/', at + 1)) {
    if (at == 0 || line.compare(at - 1, 3, "N/A") != 0) line[at] = ' ';
  }
  Cells cells;
  for (std::size_t bar = line.find('|'), next = 0;
       bar != std::string::npos && (next = line.find('|', bar + 1)) != std::string::npos; bar = next)
    cells.push_back(words_of(std::string_view(line).substr(bar + 1, next - bar - 1)));
  return cells;
}

std::string joined(const std::vector<std::string>& words, std::size_t first, std::size_t end) {
  return first < end ? fmt::format("{}", fmt::join(words.begin() + static_cast<std::ptrdiff_t>(first),
                                                   words.begin() + static_cast<std::ptrdiff_t>(end), " "))
                     : "";
}

/// |   0  NVIDIA H100 80GB HBM3   On  |   00000000:19:00.0 Off |   0 |
void put_first_row(pugi::xml_node gpu, const Cells& cells) {
  gpu.append_attribute("id") = cells[1][0].c_str();
  put_element(gpu, "index", cells[0][0]);
  // A name that is cut could be that of several products.
  if (const auto name = joined(cells[0], 1, cells[0].size() - 1); !contains(name, "..."))
    put_element(gpu, "product_name", name);
  put_element(gpu, "persistence_mode", cells[0].back() == "On" ? "enabled" : "disabled");
  put_element(gpu, "display_active", cells[1].back() == "On" ? "enabled" : "disabled");
  const auto errors = cells[2].empty() ? "N/A" : cells[2].back();
  put_element(gpu, "ecc_mode/current_ecc", errors == "Off" ? "disabled" : leading_number(errors) ? "enabled" : errors);
  if (leading_number(errors)) put_element(gpu, "ecc_errors/volatile/dram_uncorrectable", errors);
}

/// | N/A   27C    P0    72W /  700W |   1MiB /  81559MiB |   0%   Default |
void put_second_row(pugi::xml_node gpu, const Cells& cells) {
  const auto put = [&](const char* element, const std::vector<std::string>& words, std::size_t place) {
    if (place < words.size() && (leading_number(words[place]) || words[place] == "ERR!" || words[place] == "N/A"))
      put_element(gpu, element, words[place]);
  };
  put("fan_speed", cells[0], 0);
  put("temperature/gpu_temp", cells[0], 1);
  put("power_readings/power_draw", cells[0], 3);
  put("power_readings/power_limit", cells[0], 4);
  put("fb_memory_usage/used", cells[1], 0);
  put("fb_memory_usage/total", cells[1], 1);
  put("utilization/gpu_util", cells[2], 0);
  if (cells[2].size() > 1 && cells[2].back() != "N/A") put_element(gpu, "compute_mode", cells[2].back());
}

}  // namespace

Piece read_smi_table(const Lines& lines) {
  pugi::xml_document document;
  auto log = document.append_child("log");
  put_element(log, "driver_version", value_after(lines.front(), "Driver Version:", " |"));
  put_element(log, "cuda_version", value_after(lines.front(), "CUDA Version:", " |"));
  pugi::xml_node gpu;
  int row = 2;
  bool whole = true;
  for (const auto& line : lines) {
    if (contains(line, "MIG devices:") || contains(line, "Processes:")) break;
    const auto cells = table_cells(line);
    if (cells.size() != 3) continue;
    if (cells[0].size() >= 3 && whole_number(cells[0][0]) >= 0 && !cells[1].empty() && pci_address_in(cells[1][0])) {
      put_first_row(gpu = log.append_child("gpu"), cells);
      whole = whole && row >= 2;
      row = 1;
    } else if (!gpu.empty() && ++row == 2) {
      put_second_row(gpu, cells);
    } else if (row == 3 && !cells[2].empty()) {
      put_element(gpu, "mig_mode/current_mig", cells[2].back());
    }
  }
  if (gpu.empty()) throw InputError("nvidia-smi's table is cut before its first GPU");
  Piece piece{.source = "nvidia-smi's table", .numbered = true};
  read_smi_tree(log, piece);
  if (!whole || row < 2) piece.incidents.push_back({Trouble::library_error, {}, "the dump", "the table is cut short"});
  return piece;
}

bool is_smi_error(std::string_view line) {
  return std::ranges::any_of(
      std::array{"WARNING: infoROM is corrupted at gpu", "Unable to determine the device handle for",
                 "Failed to initialize NVML", "NVIDIA-SMI has failed", "No devices were found"},
      [&](const char* start) { return line.starts_with(start); });
}

Piece read_smi_errors(const Lines& lines) {
  Piece piece{"an error of nvidia-smi"};
  const std::string line(trim(lines.front()));
  std::optional<std::string> address;
  for (auto word : words_of(line)) {
    while (word.ends_with(':')) word.pop_back();
    if (!address) address = pci_address_in(word.starts_with("GPU") ? word.substr(3) : word);
  }
  if (address) piece.node.gpus.push_back({.pci = *address});
  if (line.starts_with("WARNING")) {
    if (address) piece.node.gpus[0].board.inforom_corrupt = true;
    return piece;
  }
  const auto kind = contains(line, "Permissions") || (line.starts_with("Failed") && contains(line, "Unknown Error"))
                        ? Trouble::no_access
                    : line.starts_with("Unable")         ? Trouble::gpu_lost
                    : contains(line, "version mismatch") ? Trouble::driver_mismatch
                                                         : Trouble::no_driver;
  piece.incidents.push_back({kind, address ? std::vector{own_gpu(0)} : std::vector<std::string>{}, "nvidia-smi", line});
  return piece;
}

}  // namespace gpuvet::formats
