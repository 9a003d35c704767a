// Decides which of the machine's GPUs each GPU of an output is. Tools name a GPU by its UUID, its address, its serial
// number or only a number, and a wrong match would blame the wrong GPU.
#pragma once

#include <map>

#include "formats/evidence/parsed_output.hpp"

namespace gpuvet::formats {

class GpuMatcher {
 public:
  /// It adds to `gpus`, which may hold those of a run already.
  explicit GpuMatcher(std::vector<Gpu>& gpus);

  /// Outputs come in falling order of authority. Gives the place among the machine's GPUs of each of the output's, or
  /// nothing for one that cannot be matched. Throws InputError if the output is of another machine.
  std::vector<std::optional<std::size_t>> add(ParsedOutput& output);
  /// Gives the GPUs their last numbers and their sources.
  void finish();
  /// How many GPUs the outputs say that the machine has.
  std::int64_t attached() const { return std::max<std::int64_t>(attached_, std::ssize(gpus_)); }

 private:
  using Numbers = std::map<int, std::size_t>;

  std::optional<std::size_t> find_by_name(const Gpu& gpu, std::size_t earlier) const;
  std::optional<std::size_t> find_by_number(const ParsedOutput& output, std::size_t own_place,
                                            std::size_t earlier) const;
  bool is_new_gpu(const Gpu& gpu, const ParsedOutput& output, std::size_t earlier) const;
  void remember_names(std::size_t place);

  struct Notes {
    bool has_smi_number = false;
    /// Where it appears, for a GPU with no line that looks like a fault.
    std::optional<std::vector<Source>> appearances;
  };

  std::vector<Gpu>& gpus_;
  std::vector<Notes> notes_;
  std::map<std::string, std::size_t> by_uuid_, by_address_;
  /// For each file, the numbers of an output in it that has all GPUs with their addresses.
  std::map<std::pair<std::string, ParsedOutput::Numbering>, Numbers> numbers_in_file_;
  /// Whether the driver, or else the PCI bus, has listed the GPUs.
  bool has_driver_list_, has_bus_list_ = false;
  std::int64_t attached_ = 0;
};

}  // namespace gpuvet::formats
