// nvidia-smi's list of GPUs (-L), their NVLinks (nvlink -s and -e), and its matrix of paths (topo -m).
#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "formats/evidence/reader.hpp"
#include "formats/evidence/repeats.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {
namespace {

constexpr int max_nvlinks = 72;
// No board wires so many links from one GPU to each of two others without a switch. Nor does any wire more than three
// GPUs alike.
constexpr int links_through_a_switch = 12;
constexpr std::ptrdiff_t most_alike_in_a_mesh = 4;
// Part of a V100's mesh has any number of links inside it. A bridge or a newer board has this many to a neighbour.
constexpr std::size_t gpus_of_a_cube = 8;
constexpr int links_of_a_whole_path = 4;

class SmiListReader : public Reader {
 public:
  explicit SmiListReader(const Cursor& cursor) : Reader(cursor) {
    output.coverage = ParsedOutput::Coverage::lists;
    output.numbering = ParsedOutput::Numbering::smi;
  }

  /// Each run of the command lists the GPUs in rising order.
  bool continues_with(Role) const override {
    return whole_number(trim(cursor().text).substr(4)) > output.node.gpus.back().index;
  }

  void read_gpu(const Match& line) {
    add_gpu({.index = whole_number(line["index"], 0), .uuid = line.text("uuid"), .name = line.text("name")});
    link_lines_.push_back(0);
  }

  void read_link_state(const Match& line) {
    auto& gpu = link_line();
    auto links = gpu.nvlinks.value_or({});
    if (links.size() < max_nvlinks)
      links.push_back({.link = whole_number(line["link"], 0), .active = !line.has("down")});
    gpu.nvlinks = links;
    if (line.has("down")) add_sources(gpu.sources, {here()});
  }

  void read_all_inactive(const Match&) { output.node.gpus.back().nvlinks = std::vector<NvLink>(1); }

  template <Count LinkErrors::* Counter>
  void read_errors(const Match& line) {
    auto& sum = link_line().link_errors.*Counter;
    const auto count = leading_number(line["count"]).value_or(1e15);
    sum = std::min<std::int64_t>(sum.value_or(0) + static_cast<std::int64_t>(count), 1e15);
  }

  void read_other_counter(const Match&) { link_line(); }

  /// GPUs of one model print as many lines each, whatever their state.
  void finish() override {
    auto& gpus = output.node.gpus;
    if (gpus.size() < 2 || gpus.back().name.value_or("") != gpus[gpus.size() - 2].name.value_or("")) return;
    const bool is_all_inactive = link_lines_.back() == 0 && gpus.back().nvlinks.known();
    if (is_all_inactive || link_lines_.back() >= link_lines_[gpus.size() - 2]) return;
    mark_incomplete("it is cut short at GPU " + std::to_string(gpus.back().index));
    if (std::ranges::none_of(gpus.back().nvlinks.value_or({}), &NvLink::is_down))
      gpus.back().nvlinks = not_in_the_files();
  }

 private:
  Gpu& link_line() {
    output.format = "nvidia-smi nvlink";
    ++link_lines_.back();
    return output.node.gpus.back();
  }

  std::vector<int> link_lines_;
};

/// `links` is the number to each other GPU.
Reading<std::vector<NvLink>> links_of_row(const std::vector<int>& links) {
  const int most = std::ranges::max(links);
  const auto alike = std::ranges::count(links, most);
  const bool switched = (most >= links_through_a_switch && alike > 1) || (most > 0 && alike > most_alike_in_a_mesh);
  if (!switched && most > 0 && most < links_of_a_whole_path && links.size() != gpus_of_a_cube)
    return not_in_the_files();
  int count = 0;
  for (const int each : links) count = switched ? most : count + each;
  return std::vector<NvLink>(std::min(count, max_nvlinks), {.active = true, .to_switch = switched});
}

class SmiTopologyReader : public Reader {
 public:
  using Reader::Reader;

  void read_header(const Match&) {
    output.coverage = ParsedOutput::Coverage::counts;
    output.numbering = ParsedOutput::Numbering::smi;
    const auto is_gpu = [](std::string_view word) {
      return word.starts_with("GPU") && whole_number(word.substr(3)) >= 0;
    };
    columns_ = std::ranges::count_if(words_of(cursor().text), is_gpu);
  }

  bool read_row(const Match& row) {
    const auto cells = words_of(row.after());
    if (cells.size() < columns_ || output.node.gpus.size() == columns_) return false;
    std::vector<int> links;
    for (const auto cell : std::span(cells).first(columns_)) {
      const bool is_nvlink = cell.starts_with("NV");
      links.push_back(is_nvlink ? std::clamp(whole_number(cell.substr(2)), 0, max_nvlinks) : 0);
    }
    add_gpu({.index = whole_number(row["index"], 0), .nvlinks = links_of_row(links)});
    return true;
  }

  void finish() override {
    auto& gpus = output.node.gpus;
    if (gpus.size() < columns_) mark_incomplete("the matrix is cut short");
    // `topo -mp` has the same frame, and leaves NVLinks out.
    const auto has_no_links = [](const Gpu& gpu) { return gpu.nvlinks.known() && gpu.nvlinks->empty(); };
    if (!std::ranges::all_of(gpus, has_no_links)) return;
    for (auto& gpu : gpus) gpu.nvlinks = not_in_the_files();
  }

 private:
  std::size_t columns_ = 0;
};

}  // namespace

Format smi_list_format() {
  using List = SmiListReader;
  const std::string link = R"(^\s*Link (?P<link>\d+): +)";
  const std::string count = R"([^:]*: *(?P<count>\d+))";
  return {"nvidia-smi's list of GPUs",
          make_reader<List>,
          {{Role::opening, R"(GPU (?P<index>\d{1,4}): (?P<name>.*?) \(UUID: (?P<uuid>[^)]*)\))",
            "GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-0123)", on<&List::read_gpu>},
           {Role::body, link + R"((?:[\d.]+ GB/s|(?P<down><inactive>)))", "\t Link 0: 26.562 GB/s",
            on<&List::read_link_state>},
           {Role::body, "(?i)all links are inactive",
            "NVML: Unable to retrieve NVLink information as all links are inActive", on<&List::read_all_inactive>},
           {Role::body, link + "(?i:Replay)" + count, "\t Link 0: Replay Errors: 0",
            on<&List::read_errors<&LinkErrors::nvlink_replays>>},
           {Role::body, link + "(?i:Recovery|Link recovery failed events)" + count, "\t Link 0: Recovery Errors: 0",
            on<&List::read_errors<&LinkErrors::nvlink_recoveries>>},
           {Role::body, link + "(?i:(?:Data )?CRC)" + count, "\t Link 0: CRC Errors: 0",
            on<&List::read_errors<&LinkErrors::nvlink_crc>>},
           {Role::body, link + "(?i:Symbol errors)" + count, "\t Link 0: Symbol Errors: 0",
            on<&List::read_errors<&LinkErrors::nvlink_symbol_errors>>},
           {Role::body, link + R"([^:]+: *\S)", "\t Link 0: Tx packets: 12", on<&List::read_other_counter>}}};
}

Format smi_topology_format() {
  return {"nvidia-smi topo -m",
          make_reader<SmiTopologyReader>,
          {{Role::heading, R"(\bGPU0\s+(?:GPU1\s|GPU1$|CPU Affinity|NIC0|mlx\d))", "\tGPU0\tGPU1\tCPU Affinity",
            on<&SmiTopologyReader::read_header>},
           {Role::body, R"(^\s*GPU(?P<index>\d{1,4})\s)", "GPU0\t X \tNV18\t0-47", on<&SmiTopologyReader::read_row>}}};
}

}  // namespace gpuvet::formats
