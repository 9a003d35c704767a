// The base of the readers whose output describes GPUs field by field, perhaps over and over: nvidia-smi's forms and
// dcgm-exporter.
#pragma once

#include <map>
#include <unordered_set>

#include "formats/evidence/reader.hpp"
#include "formats/evidence/tools/smi_tree.hpp"

namespace gpuvet::formats {

/// One GPU at one moment. Its values have the names of the elements of nvidia-smi's XML.
struct GpuSample {
  Source source;
  std::string address;
  std::vector<std::pair<std::string, std::string>> values;
  std::vector<GpuProcess> processes;
  std::vector<Source> fault_lines;

  /// The first value of an element stands.
  void put(std::string_view element, std::string_view value, const Source& line);
  /// Sets each throttling reason from NVML's bit mask.
  void put_clock_reasons(std::uint64_t mask, const Source& line);
  /// Empty where it has none.
  std::string_view value_of(std::string_view element) const;
};

/// Whether any value of this element but 0, "No" or "None" is a fault.
bool is_fault_element(std::string_view element);

class SampleReader : public Reader {
 public:
  using Reader::Reader;

 protected:
  /// Samples with the same address, UUID and index are of one GPU, and the worst of each value stands.
  void add_sample(const GpuSample& sample);
  /// Reports a GPU that is lost, or a value that makes no sense.
  void note_state(const SmiGpu& read, std::size_t place, const Source& source);
  void set_versions(std::string_view driver, std::string_view cuda);

 private:
  std::map<std::string, std::size_t> places_;
  std::unordered_set<std::size_t> seen_;
  std::size_t nameless_samples_ = 0;
};

}  // namespace gpuvet::formats
