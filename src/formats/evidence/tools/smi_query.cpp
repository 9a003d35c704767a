// The text of nvidia-smi -q, whole or as grep leaves it. Its indentation is the tree.
#include <fmt/format.h>
#include <algorithm>

#include "base/text.hpp"
#include "formats/evidence/tools/gpu_samples.hpp"
#include "formats/evidence/tools/smi_query_keys.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {
namespace {

// Real dumps have about 5 levels, and 100 keys of interest for each GPU.
constexpr std::size_t max_query_depth = 8, max_query_keys = 400;

class SmiQueryReader : public SampleReader {
 public:
  explicit SmiQueryReader(const Cursor& cursor) : SampleReader(cursor) {
    output.coverage = ParsedOutput::Coverage::lists;
    output.is_excerpt = true;
  }

  /// What follows the last key of a whole dump is of another command.
  bool continues_with(Role role) const override {
    const bool is_a_gpu = trim(cursor().text).starts_with("GPU 0");
    return role == Role::opening && (output.is_excerpt || is_a_gpu || !has_processes_);
  }

  void read_heading(const Match&) { output.is_excerpt = false; }

  bool read_header_key(const Match& line) {
    if (sample_) return false;
    const auto value = trim(line.after());
    if (line["key"] == "Timestamp") output.made = value;
    if (line["key"] == "Driver Version") set_versions(value, "");
    if (line["key"] == "CUDA Version") set_versions("", value);
    if (line["key"] == "Attached GPUs") output.attached_gpus = whole_number(value, 0);
    is_of_units_ |= line["key"] == "Attached Units";
    return true;
  }

  void read_gpu(const Match& line) {
    keep_gpu();
    sample_ = {.source = here(), .address = std::string(trim(line.whole().substr(4)))};
    headings_.clear();
  }

  void read_section(const Match& line) { read_line(line); }

  bool read_line(const Match&) {
    const auto line = cursor().text;
    const auto text = trim(line);
    auto indent = line.find_first_not_of(" \t");
    const bool is_indented = indent > 1 || line.starts_with('\t');
    const auto colon = std::min(text.find(" :"), text.find(": "));
    const auto key = lower(trim(text.substr(0, colon)));
    const bool is_a_heading = colon == std::string_view::npos;
    // Within an indented dump, a line with no indentation is a stray one.
    if (!is_indented && was_indented_) return false;
    was_indented_ = is_indented;
    if (!is_indented) indent = is_a_heading ? depth_of_heading(key) : max_query_depth;
    std::erase_if(headings_, [&](const auto& heading) { return heading.first >= indent; });
    const auto section = headings_.empty() ? "" : headings_.back().second;
    has_processes_ |= key == "processes";
    if (!is_a_heading) return read_value(section, key, trim(text.substr(colon + 2)));
    if (headings_.size() < max_query_depth) headings_.emplace_back(indent, section.empty() ? key : section + "/" + key);
    // It could be any text, so it stays open to the search for faults.
    return false;
  }

  void finish() override {
    keep_gpu();
    auto& gpus = output.node.gpus;
    const auto chosen = gpu_in_command();
    if (chosen && gpus.size() == 1) gpus[0].index = *chosen;
    const bool has_all = !output.is_excerpt && std::ssize(gpus) >= output.attached_gpus;
    if (has_all || (chosen && gpus.size() == 1)) output.numbering = ParsedOutput::Numbering::smi;
    if (std::ranges::none_of(gpus, [](const Gpu& gpu) { return gpu.pci.known(); }))
      output.coverage = ParsedOutput::Coverage::counts;
    if (output.is_excerpt || is_of_units_) return;
    if (gpus.empty()) return mark_incomplete("it ends before its first GPU");
    // `-i` shows some GPUs, and still counts all. Without the command, that looks the same as a cut.
    if (!has_all && !contains(command(), " -i") && !contains(command(), " --id"))
      mark_incomplete(fmt::format("it has only {} of the {} GPUs", gpus.size(), output.attached_gpus));
  }

 private:
  bool read_value(const std::string& section, const std::string& key, std::string_view value) {
    if (section.starts_with("mig device")) return true;
    if (section == "processes") return read_process_value(key, value);
    auto element = element_of_key(section, key, value);
    if (element.empty() && says_gpu_is_lost(value)) element = lost_element;
    if (element.empty()) return false;
    // grep leaves one line for each GPU, and nothing between them.
    if (sample_ && is_fault_element(element) && !sample_->value_of(element).empty()) keep_gpu();
    if (!sample_) sample_ = {.source = here()};
    if (sample_->values.size() < max_query_keys) sample_->put(element, value, here());
    return true;
  }

  bool read_process_value(const std::string& key, std::string_view value) {
    if (!sample_) return false;
    auto& processes = sample_->processes;
    if (key == "process id" && processes.size() < max_query_keys) processes.push_back({whole_number(value, 0)});
    if (processes.empty()) return false;
    auto& process = processes.back();
    if (key == "type" && contains(value, "G")) process.kind = ProcessKind::graphics;
    if (key == "name") process.name = std::string(value);
    if (const int mebibytes = whole_number(value); key == "used gpu memory" && mebibytes >= 0)
      process.memory_bytes = std::int64_t{mebibytes} << 20;
    return true;
  }

  /// A whole GPU ends with its processes. With `-d` it has no name, and ends with the same key as the GPU before it.
  void check_end_of_gpu() {
    const auto last = sample_->values.empty() ? "" : sample_->values.back().first;
    const bool is_whole = sample_->value_of("product_name").empty()
                              ? last == last_element_.value_or(last) || !sample_->fault_lines.empty()
                              : has_processes_;
    const bool lacks_a_value = !sample_->values.empty() && sample_->values.back().second.empty();
    if (!is_whole || lacks_a_value) mark_incomplete("it is cut short at GPU " + sample_->address);
    last_element_ = last;
  }

  void keep_gpu() {
    if (sample_ && !output.is_excerpt) check_end_of_gpu();
    if (sample_ && (!sample_->values.empty() || !output.is_excerpt)) add_sample(*sample_);
    sample_.reset();
    has_processes_ = false;
  }

  std::optional<GpuSample> sample_;
  /// The indentation and the path of each heading above the present line.
  std::vector<std::pair<std::size_t, std::string>> headings_;
  std::optional<std::string> last_element_;
  bool was_indented_ = false, has_processes_ = false, is_of_units_ = false;
};

}  // namespace

Format smi_query_format() {
  using Query = SmiQueryReader;
  return {
      "nvidia-smi -q",
      make_reader<Query>,
      {{Role::heading, "=+NVSMI LOG=", "==============NVSMI LOG==============", on<&Query::read_heading>},
       {Role::opening, R"(GPU 000[[:xdigit:]]{1,5}:[[:xdigit:]]{2}:[[:xdigit:]]{2}\.\d\s*$)", "GPU 00000000:18:00.0",
        on<&Query::read_gpu>},
       {Role::opening,
        R"((?:^|\s{2})\s*(?:Remapped Rows|Retired Pages|E(?:CC|cc) Errors|Clocks (?:Event|Throttle) Reasons|GPU Link Info)\s*$)",
        "    Remapped Rows", on<&Query::read_section>},
       {Role::opening, R"((?:^\s*|\s{2})(?:Link Width|Volatile|Aggregate|Fabric)\s*$)", "        Volatile",
        on<&Query::read_section>},
       {Role::opening,
        R"((?:Remapping Failure Occurred|Pending Page Blacklist|SRAM Threshold Exceeded|GPU Recovery Action)"
        R"(|Reset Required|(?:Channel|TPC) Repair Pending|Unrepairable Memory|[HS]W (?:Thermal |Power Brake )?Slowdown) +: )",
        "        Remapping Failure Occurred        : No", on<&Query::read_line>},
       {Role::body, R"(^\s*(?P<key>Timestamp|(?:Driver|CUDA) Version|Attached (?:GPUs|Units)) +:)",
        "Attached GPUs                             : 8", on<&Query::read_header_key>},
       {Role::body, R"(^\s*[A-Za-z][\w ./()-]*(?::.*)?$)", "    Product Name   : NVIDIA H100", on<&Query::read_line>}}};
}

}  // namespace gpuvet::formats
