// nvidia-smi --query-gpu and --query-remapped-rows. The header names the fields, or else the command above the rows.
#include <algorithm>

#include "base/text.hpp"
#include "formats/evidence/tools/gpu_samples.hpp"
#include "formats/evidence/tools/smi_csv_fields.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {
namespace {

constexpr std::size_t max_csv_fields = 1000;

/// Empty cells stay. A spreadsheet may add quotes, and nvidia-smi puts what is no value in brackets.
std::vector<std::string_view> cells_of(std::string_view line, char separator) {
  std::vector<std::string_view> cells;
  for (std::size_t start = 0; start <= line.size();) {
    const auto end = std::min(line.find(separator, start), line.size());
    auto cell = trim(line.substr(start, end - start));
    for (const char opening : {'"', '['}) {
      if (cell.size() > 1 && cell.front() == opening) cell = trim(cell.substr(1, cell.size() - 2));
    }
    cells.push_back(cell);
    start = end + 1;
  }
  return cells;
}

/// The text with each digit as a 0.
std::string shape_of_cell(std::string_view cell) {
  std::string shape(cell);
  std::ranges::replace_if(shape, [](char byte) { return byte >= '1' && byte <= '9'; }, '0');
  return shape;
}

class SmiCsvReader : public SampleReader {
 public:
  using SampleReader::SampleReader;

  /// A shell loop repeats the header.
  bool continues_with(Role) const override { return trim(cursor().text) == header_; }

  bool read_header(const Match& match) {
    if (!header_.empty()) return true;
    // A sentence may end with the name of a field. Nor may the first columns be taken for a prefix.
    static const Pattern word_at_end{R"((?:[a-z] |[,;] *|[a-z\]"]\t *)$)"};
    if (word_at_end.found_in(match.before())) return false;
    header_ = trim(cursor().text);
    // A spreadsheet may change the separator.
    for (const char other : {'\t', ';'}) {
      if (!contains(match.whole(), ",") && trim(match.whole()).find(other) != std::string_view::npos)
        separator_ = other;
    }
    // nvidia-smi's help has each field in quotes on a line of its own.
    return set_fields(match.whole()) && (elements_.size() > 1 || !match.whole().starts_with('"'));
  }

  bool read_command(const Match& match) { return set_fields(match["fields"]); }

  bool read_row(const Match&) {
    const auto cells = cells_of(trim(cursor().text), separator_);
    bool fits = cells.size() == elements_.size();
    for (std::size_t column = 0; fits && column < cells.size(); ++column)
      fits =
          (cells[column].empty() && column + 1 < cells.size()) || could_be_value_of(elements_[column], cells[column]);
    if (!fits) {
      const bool starts_like_a_row = !cells[0].empty() && first_cell_shape_.starts_with(shape_of_cell(cells[0]));
      if (starts_like_a_row) mark_incomplete("a row is cut short or damaged");
      return false;
    }
    first_cell_shape_ = shape_of_cell(cells[0]);
    GpuSample sample{.source = here()};
    for (std::size_t column = 0; column < cells.size(); ++column) put(elements_[column], cells[column], sample);
    if (chosen_gpu_) sample.put("index", std::to_string(*chosen_gpu_), here());
    add_sample(sample);
    return true;
  }

  void finish() override {
    if (output.node.gpus.empty() && !header_.empty() && elements_.size() > 1)
      mark_incomplete("it has a header, and no row that fits it");
    const bool has_names = contains(elements_, "address") || contains(elements_, "uuid");
    output.coverage = has_names ? ParsedOutput::Coverage::lists : ParsedOutput::Coverage::counts;
    if (contains(elements_, "index") || chosen_gpu_) output.numbering = ParsedOutput::Numbering::smi;
    // Without `-i` the rows are in the order of the GPUs' numbers. Those of a loop cannot be told apart.
    constexpr std::size_t max_gpus_of_a_host = 16;
    if (!has_names && output.node.gpus.size() <= max_gpus_of_a_host) output.numbering = ParsedOutput::Numbering::smi;
  }

 private:
  bool set_fields(std::string_view list) {
    std::vector<std::string> fields;
    for (const auto cell : cells_of(trim(list), separator_))
      fields.push_back(lower(trim(cell.substr(0, cell.find('[')))));
    // These are lists of processes and of pages.
    if (fields.size() > max_csv_fields || contains(fields, "pid") || contains(fields, "retired_pages.cause") ||
        contains(fields, "retired_pages.address"))
      return false;
    bool has_a_telling_field = false;
    for (const auto& field : fields) {
      const bool has_total = field.starts_with("ecc.errors.") && field.ends_with("ram") &&
                             contains(fields, field.substr(0, field.rfind('.')) + ".total");
      elements_.push_back(has_total ? "" : element_of_field(field));
      has_a_telling_field |= !elements_.back().empty() && field.find_first_of("._") != std::string::npos;
    }
    chosen_gpu_ = gpu_in_command();
    // Prose and other tools' tables have words such as "name" and "index" too.
    const bool knows_all = !contains(elements_, "") && (fields.size() > 1 || header_.empty());
    return has_a_telling_field || knows_all ||
           (fields.size() > 1 && contains(fields, "timestamp") && contains(fields, "uuid"));
  }

  void put(const std::string& element, std::string_view cell, GpuSample& sample) {
    if (says_gpu_is_lost(cell)) sample.put(lost_element, cell, here());
    if (element == "address") {
      sample.address = cell;
    } else if (element == "driver_version") {
      set_versions(cell, "");
    } else if (element == "clock_reasons") {
      if (cell.starts_with("0x"))
        sample.put_clock_reasons(std::strtoull(std::string(cell).c_str(), nullptr, 16), here());
    } else if (!element.empty()) {
      sample.put(element, cell, here());
    }
  }

  std::string header_, first_cell_shape_;
  char separator_ = ',';
  std::vector<std::string> elements_;
  std::optional<int> chosen_gpu_;
};

}  // namespace

Format smi_csv_format() {
  const std::string unit = R"((?: \[\w*%?\])?(?: *")?)";
  const std::string any_field = R"((?:" *)?\b[A-Za-z][\w.]*)" + unit;
  const std::string separator = " *[,;\t] *";
  const std::string known_field =
      R"((?:" *)?\b(?:(?:pci\.b|pcie\.|memory\.[tu]|ecc\.[em]|temperature\.|utilization\.|power\.[dlm]|clocks[._]|retired_pages\.)"
      R"(|remapped_rows\.|fabric\.s|gpu_bus_id|gpu_uuid|gpu_recovery|driver_version|vbios_version|fan\.speed|inforom\.)"
      R"(|reset_status\.|persistence_mode|compute_mode)[\w.]*|name, [\w.]+|[a-z][\w.]*, (?:name|uuid|serial)))" +
      unit;
  return {.name = "nvidia-smi's CSV",
          .make = make_reader<SmiCsvReader>,
          .rules = {{Role::heading, R"(--query-(?:gpu|remapped-rows)[= ]["']?(?P<fields>[\w.]+(?:, ?[\w.]+)*))",
                     "$ nvidia-smi --query-gpu=index,gpu_recovery_action --format=csv,noheader",
                     on<&SmiCsvReader::read_command>},
                    {Role::heading,
                     "(?i)(?:" + any_field + separator + ")*" + known_field + "(?:" + separator + any_field +
                         R"()*[,;]?\s*$)",
                     "index, name, memory.total [MiB]", on<&SmiCsvReader::read_header>},
                    {Role::body, R"(\S)", "0, NVIDIA H100 80GB HBM3, 81559 MiB", on<&SmiCsvReader::read_row>}},
          .outside_bug_reports_only = true};
}

}  // namespace gpuvet::formats
