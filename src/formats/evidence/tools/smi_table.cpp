// The table that nvidia-smi prints with no flags. A GPU has two or three rows, and the list of processes ends it.
#include "base/text.hpp"
#include "formats/evidence/tools/gpu_samples.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {
namespace {

class SmiTableReader : public SampleReader {
 public:
  explicit SmiTableReader(const Cursor& cursor) : SampleReader(cursor) {
    output.coverage = ParsedOutput::Coverage::lists;
    output.numbering = ParsedOutput::Numbering::smi;
    output.is_excerpt = true;
  }

  /// With -l the table repeats.
  bool continues_with(Role role) const override { return role == Role::heading ? !output.is_excerpt : !has_ended_; }

  void read_heading(const Match& match) {
    static const Pattern versions{R"(Version: (?P<driver>[\d.]+)(?: +CUDA (?:UMD )?Version: (?P<cuda>[\d.]+))?)"};
    if (!output.is_excerpt) finish();
    output.is_excerpt = has_ended_ = false;
    const auto found = versions.search(match.after());
    set_versions(found["driver"], found["cuda"]);
    if (const auto& above = cursor().line_above; here().line - above.source.line <= 3 && parse_clock(above.text))
      output.made = trim(without_label(above.text));
  }

  void read_first_row(const Match& row) {
    keep_gpu();
    sample_ = {.source = here(), .address = row.text("pci")};
    put("index", row["index"]);
    // A name that is cut could be that of several models.
    if (!contains(row["name"], "...")) put("product_name", row["name"]);
    put("persistence_mode", row["persistence"] == "On" ? "enabled" : "disabled");
    put("display_active", row["display"] == "On" ? "enabled" : "disabled");
    const auto errors = row["errors"];
    put("ecc_mode/current_ecc", leading_number(errors) ? "enabled" : errors);
    if (leading_number(errors)) put("ecc_errors/volatile/dram_uncorrectable", errors);
  }

  bool read_second_row(const Match& row) {
    if (!sample_) return false;
    put("fan_speed", row["fan"]);
    put("temperature/gpu_temp", row["temperature"]);
    put("power_readings/power_draw", row["power"]);
    put("power_readings/power_limit", row["limit"]);
    put("fb_memory_usage/used", row["used"]);
    put("fb_memory_usage/total", row["total"]);
    put("utilization/gpu_util", row["busy"]);
    put("compute_mode", row["mode"]);
    // No rule judges a fan that gives an error, so that row is reported as not understood.
    return row["fan"] != "ERR!" || row["temperature"] == "ERR!";
  }

  void read_third_row(const Match& row) {
    if (sample_) put("mig_mode/current_mig", row["mig"]);
  }

  void read_damaged_row(const Match&) { mark_incomplete("a GPU's row is cut short or damaged"); }

  void read_end(const Match&) {
    keep_gpu();
    has_ended_ = true;
  }

  void finish() override {
    keep_gpu();
    if (!output.is_excerpt && !has_ended_)
      mark_incomplete("it ends before its list of processes, so some GPUs may be missing");
  }

 private:
  static std::string_view without_label(std::string_view date) {
    static const Pattern weekday{R"(\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) )"};
    return date.substr(weekday.search(date).before().size());
  }

  void put(std::string_view element, std::string_view value) { sample_->put(element, value, here()); }

  void keep_gpu() {
    if (sample_) add_sample(*sample_);
    sample_.reset();
  }

  std::optional<GpuSample> sample_;
  bool has_ended_ = false;
};

}  // namespace

Format smi_table_format() {
  using Table = SmiTableReader;
  const auto cell = [](const std::string& name, const std::string& value) {
    return "(?P<" + name + ">N/A|ERR!|" + value + ")";
  };
  const auto first_row = R"(\| *(?P<index>\d{1,4}) +(?P<name>[^| ][^|]*?) +(?P<persistence>[\w/!]+) *\| *(?P<pci>)" +
                         pci_address_pattern + R"() +(?P<display>On|Off|N/A|ERR!) \| *(?P<errors>[\w/!]*)\*? *\|)";
  const auto second_row = R"(^\s*\| *)" + cell("fan", R"(\d+%)") + " *" + cell("temperature", R"(-?\d+C)") +
                          R"( +\S+ +)" + cell("power", R"(\d+W)") + " */ *" + cell("limit", R"(\d+W)") +
                          R"( *\| *(?:)" + cell("used", R"(\d+MiB)") + " */ *" + cell("total", R"(\d+MiB)") +
                          R"( *|[^|]*)\| *(?:)" + cell("busy", R"(\d+%)") + R"( +(?P<mode>[^|]*?) *\|)?)";
  return {"nvidia-smi's table",
          make_reader<Table>,
          {{Role::heading, R"(\| NVIDIA-SMI \d)",
            "| NVIDIA-SMI 565.57.01   Driver Version: 565.57.01   CUDA Version: 12.7 |", on<&Table::read_heading>},
           {Role::opening, first_row, "|   0  NVIDIA H100 80GB HBM3   On  |   00000000:19:00.0 Off |   0 |",
            on<&Table::read_first_row>},
           {Role::body, second_row, "| N/A   27C    P0    72W /  700W |   1MiB /  81559MiB |   0%   Default |",
            on<&Table::read_second_row>},
           {Role::body, R"(^\s*\| +\| +\| *(?P<mig>Enabled|Disabled|N/A|ERR!)\*? *\|)", "|      |      |   Disabled |",
            on<&Table::read_third_row>},
           {Role::body, R"(^\s*\| *(?:Processes|Compute processes|MIG devices):)", "| Processes:   |",
            on<&Table::read_end>},
           {Role::body, R"(^\s*\| *\d+ [^|]*\| *[[:xdigit:]]{4,8}:)", "|   0  NVIDIA H100   On  |   00000000:19",
            on<&Table::read_damaged_row>},
           {Role::body, R"(^\s*(?:[+|][-=+]{8}|\| (?:GPU  |Fan  |  .*MIG M\.)))", "+-----------------+"}}};
}

}  // namespace gpuvet::formats
