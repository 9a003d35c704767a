// nvidia-smi -q -x.
#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/evidence/repeats.hpp"
#include "formats/evidence/tools/gpu_samples.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {
namespace {

constexpr std::size_t max_xml_bytes = 64U << 20U;

class SmiXmlReader : public SampleReader {
 public:
  using SampleReader::SampleReader;

  /// A loop over `nvidia-smi -i N`, or `-l`, leaves several dumps in one file.
  bool continues_with(Role) const override { return true; }

  void read_heading(const Match& match) {
    if (!xml_.empty()) read_dump();
    has_ended_ = false;
    add_line(match);
  }

  bool add_line(const Match& match) {
    const auto text = trim(cursor().text);
    if (has_ended_ || (contains(text, "<nvidia_smi_log") && !xml_.empty())) return false;
    if (contains(text, "<gpu id=")) gpu_lines_.push_back(here());
    xml_.append(match.whole()).append(match.after()).append("\n");
    if (xml_.size() > max_xml_bytes) throw InputError("one dump in XML has more than 64 MiB");
    has_ended_ = contains(text, "</nvidia_smi_log>");
    return true;
  }

  void finish() override {
    read_dump();
    output.coverage = ParsedOutput::Coverage::lists;
    if (std::ssize(output.node.gpus) >= output.attached_gpus) output.numbering = ParsedOutput::Numbering::smi;
  }

 private:
  void read_dump() {
    pugi::xml_document document;
    // The tree keeps what stands before an error.
    const auto parsed = document.load_buffer(xml_.data(), xml_.size(), pugi::parse_default, pugi::encoding_utf8);
    if (!parsed) mark_incomplete(fmt::format("the XML is cut short or damaged: {}", parsed.description()));
    const auto dump = document.child("nvidia_smi_log");
    output.made = dump.child_value("timestamp");
    output.attached_gpus = whole_number(dump.child_value("attached_gpus"), 0);
    set_versions(dump.child_value("driver_version"), dump.child_value("cuda_version"));
    const auto earlier = output.node.gpus.size();
    for (std::size_t count = 0; const auto element : dump.children("gpu")) {
      const auto read = read_smi_gpu(element, static_cast<int>(output.node.gpus.size()));
      const auto lacks = [](const auto& fact) { return !fact.known() && fact.why().kind == Absence::not_read; };
      if (!read.loss && (lacks(read.gpu.ecc.enabled) || lacks(read.gpu.name)))
        mark_incomplete("it lacks a GPU's name or ECC mode. Save all of: nvidia-smi -q -x");
      const auto& source = count < gpu_lines_.size() ? gpu_lines_[count] : output.source;
      ++count;
      note_state(read, keep_gpu(read.gpu, source, earlier), source);
    }
    xml_.clear();
    gpu_lines_.clear();
  }

  /// The first `earlier` GPUs are those of earlier dumps. Returns the GPU's place.
  std::size_t keep_gpu(const Gpu& gpu, const Source& source, std::size_t earlier) {
    auto& gpus = output.node.gpus;
    const auto place = by_address_.try_emplace(gpu.pci.value_or(""), gpus.size()).first->second;
    if (place >= earlier || !gpu.pci.known()) {
      add_gpu(gpu);
      output.gpu_lines.back() = source;
      return gpus.size() - 1;
    }
    if (gpu.uuid.known() && gpus[place].uuid.value_or(*gpu.uuid) != *gpu.uuid)
      throw InputError(fmt::format(
          "it holds dumps of two different GPUs at {}. Give each dump a file, and use gpuvet compare", *gpu.pci));
    merge_gpu(gpus[place], gpu);
    return place;
  }

  std::map<std::string, std::size_t> by_address_;
  std::string xml_;
  std::vector<Source> gpu_lines_;
  bool has_ended_ = false;
};

}  // namespace

Format smi_xml_format() {
  return {.name = "nvidia-smi -q -x",
          .make = make_reader<SmiXmlReader>,
          .rules = {{Role::heading, "<nvidia_smi_log", "<nvidia_smi_log>", on<&SmiXmlReader::read_heading>},
                    {Role::body, R"(^\s*</?\w)", "<gpu_temp>33 C</gpu_temp>", on<&SmiXmlReader::add_line>}},
          .reads_first = true};
}

}  // namespace gpuvet::formats
