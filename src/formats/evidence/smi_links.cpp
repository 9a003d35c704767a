// nvidia-smi's list of GPUs, its NVLinks, and its matrix of paths.
#include <algorithm>
#include <span>
#include "base/text.hpp"
#include "formats/evidence/piece.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {

namespace {

constexpr int most_links = 72;
// No board wires so many links from one GPU to each of two others without a switch. Nor does any wire more than three
// GPUs alike.
constexpr int links_through_a_switch = 12;
constexpr std::ptrdiff_t most_alike_in_a_mesh = 4;
// Part of a V100's mesh has any number of links inside it. A bridge or a newer board has this many to a neighbour.
constexpr std::size_t gpus_of_a_cube = 8;
constexpr int links_of_a_whole_path = 4;

void add_link_line(std::string_view line, Gpu& gpu) {
  const auto rest = trim(line.substr(std::min(line.size(), line.find(':') + 1)));
  auto links = gpu.nvlinks.value_or({});
  if (rest.ends_with("GB/s") || rest == "<inactive>") {
    if (links.size() < most_links)
      links.push_back({.link = whole_number(line.substr(5), 0), .active = rest != "<inactive>"});
    gpu.nvlinks = links;
    return;
  }
  const auto count = leading_number(rest.substr(rest.rfind(':') + 1));
  const auto kind = lower(rest);
  auto& errors = gpu.link_errors;
  Count* sum = kind.starts_with("replay") ? &errors.nvlink_replays
               : kind.starts_with("recovery") || kind.starts_with("link recovery failed events")
                   ? &errors.nvlink_recoveries
               : kind.starts_with("crc") || kind.starts_with("data crc") ? &errors.nvlink_crc
               : kind.starts_with("symbol errors")                       ? &errors.nvlink_symbol_errors
                                                                         : nullptr;
  if (sum != nullptr && count)
    *sum = std::min<std::int64_t>(sum->value_or(0) + static_cast<std::int64_t>(*count), 1e15);
}

/// `links` is the number to each other GPU.
Reading<std::vector<NvLink>> links_of_row(const std::vector<int>& links) {
  const int most = std::ranges::max(links);
  const auto alike = std::ranges::count(links, most);
  const bool switched = (most >= links_through_a_switch && alike > 1) || (most > 0 && alike > most_alike_in_a_mesh);
  if (!switched && most > 0 && most < links_of_a_whole_path && links.size() != gpus_of_a_cube)
    return not_in_the_files();
  int count = 0;
  for (const int each : links) count = switched ? most : count + each;
  return std::vector<NvLink>(std::min(count, most_links), {.active = true, .to_switch = switched});
}

}  // namespace

Piece read_smi_list(const Lines& lines) {
  Piece piece{.source = "nvidia-smi's list of GPUs", .gpus = Piece::Gpus::lists, .numbered = true};
  auto& gpus = piece.node.gpus;
  for (const auto& whole : lines) {
    const auto line = trim(whole);
    if (line.starts_with("GPU ") && gpus.size() < most_gpus) {
      const auto named = line.substr(0, line.find("(UUID"));
      gpus.push_back({.index = whole_number(line.substr(4), 0),
                      .uuid = value_after(line, "(UUID:", ")"),
                      .name = value_after(named, ":", "")});
    } else if (line.starts_with("Link ")) {
      add_link_line(line, gpus.back());
      piece.source = "nvidia-smi nvlink";
    } else if (contains(lower(line), "all links are inactive")) {
      gpus.back().nvlinks = std::vector<NvLink>(1);
    }
  }
  return piece;
}

Piece read_smi_topology(const Lines& lines) {
  const auto is_gpu = [](const std::string& word) { return starts_like(word, "GPU9"); };
  const auto count = static_cast<std::size_t>(std::ranges::count_if(words_of(lines.front()), is_gpu));
  Piece piece{.source = "nvidia-smi topo -m", .gpus = Piece::Gpus::counts, .numbered = true};
  for (const auto& line : std::span(lines).subspan(1)) {
    const auto words = words_of(line);
    if (words.size() <= count || piece.node.gpus.size() == std::min(count, most_gpus)) break;
    std::vector<int> links;
    for (const auto& cell : std::span(words).subspan(1, count))
      links.push_back(cell.starts_with("NV") ? std::clamp(whole_number(cell.substr(2)), 0, most_links) : 0);

    piece.node.gpus.push_back({.index = whole_number(words[0].substr(3), 0), .nvlinks = links_of_row(links)});
  }
  if (piece.node.gpus.size() < count) throw InputError("the matrix of nvidia-smi topo is cut short");
  // `topo -mp` has the same frame, and leaves NVLinks out.
  if (std::ranges::all_of(piece.node.gpus,
                          [](const Gpu& gpu) { return gpu.nvlinks.known() && gpu.nvlinks->empty(); })) {
    for (auto& gpu : piece.node.gpus) gpu.nvlinks = not_in_the_files();
  }
  return piece;
}

}  // namespace gpuvet::formats
