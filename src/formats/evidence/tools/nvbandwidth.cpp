// nvbandwidth, as text and as JSON. Only its one-way copies by the copy engines are kept, because those are what the
// thresholds are for.
#include <algorithm>
#include <span>

#include "formats/evidence/repeats.hpp"
#include "formats/evidence/tools/json_reader.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {
namespace {

/// What the two forms share. `Base` is the kind of Reader.
template <class Base>
class NvbandwidthResults : public Base {
 public:
  using Base::Base;
  using Base::output;

 protected:
  /// "0: NVIDIA H100 80GB HBM3 (00000000:18:00)". Before 0.5 it has no address.
  void add_device(std::string_view text) {
    static const Pattern device{R"(^\d+: (?P<name>.*?)(?: \((?P<pci>[[:xdigit:]:]+)\))?\s*$)"};
    const auto found = device.search(text);
    this->add_gpu({.index = static_cast<int>(output.node.gpus.size()),
                   .pci = address_in(found["pci"]),
                   .name = found.text("name")});
  }

  void add_row(std::string_view test, std::size_t row, std::span<const std::string_view> cells, const Source& line) {
    const bool is_host_copy = test == "host_to_device_memcpy_ce" || test == "device_to_host_memcpy_ce";
    const bool is_peer_copy = test == "device_to_device_memcpy_write_ce" || test == "device_to_device_memcpy_read_ce";
    if (!is_host_copy && !is_peer_copy) return;
    // An excerpt may lack the list of devices.
    if (output.node.gpus.empty() && !cells.empty()) this->numbered_gpu(cells.size() - 1);
    const auto gpus = output.node.gpus.size();
    for (std::size_t column = 0; column < std::min(cells.size(), gpus); ++column) {
      const auto rate = leading_number(cells[column]);
      if (rate && is_host_copy && row == 0) {
        auto& result = host_results_[column];
        result.metrics.push_back({test.starts_with("host") ? "to_device" : "to_host", *rate, "GB/s"});
        add_sources(result.sources, {line});
      } else if (rate > 0 && is_peer_copy && row != column && row < gpus) {
        // Of reads and writes, the better one stands.
        auto& kept = pairs_[test.ends_with("read_ce") ? std::pair(row, column) : std::pair(column, row)];
        kept = std::max(kept, *rate);
        if (!pairs_line_) pairs_line_ = line;
      }
    }
  }

  void add_error(std::string_view message) {
    static const Pattern of_the_gpu{"ECC_UNCORRECTABLE|NVLINK_UNCORRECTABLE|LAUNCH_FAILED"};
    if (contains(message, "Invalid value when checking the pattern")) {
      wrong_value_line_ = this->here();
    } else if (!message.empty() && output.incidents.empty()) {
      this->add_incident(of_the_gpu.found_in(message) ? IncidentKind::gpu_error : IncidentKind::library_error,
                         valid_utf8(message));
    }
  }

  void add_results() {
    output.numbering = ParsedOutput::Numbering::cuda;
    tell_apart(output.node.gpus);
    for (auto& [place, result] : host_results_) {
      result.check = "nvbandwidth.host";
      result.gpus = {own_gpu(place)};
      output.results.push_back(std::move(result));
    }
    if (wrong_value_line_) {
      output.results.push_back({.check = "nvbandwidth.host",
                                .metrics = {{"wrong", 1.0, "count", {}, Better::neither, Verification{1, 1}}},
                                .sources = std::vector{*wrong_value_line_}});
    }
    if (pairs_.empty()) return;
    auto& result =
        output.results.emplace_back(Result{.check = "nvbandwidth.peer", .sources = std::vector{*pairs_line_}});
    for (std::size_t place = 0; place < output.node.gpus.size(); ++place) result.gpus.push_back(own_gpu(place));
    for (const auto& [ends, rate] : pairs_)
      result.metrics.push_back(
          {"bandwidth", rate, "GB/s", {{"from", own_gpu(ends.first)}, {"to", own_gpu(ends.second)}}});
  }

 private:
  std::map<std::size_t, Result> host_results_;
  std::map<std::pair<std::size_t, std::size_t>, double> pairs_;
  std::optional<Source> pairs_line_, wrong_value_line_;
};

class NvbandwidthReader : public NvbandwidthResults<Reader> {
 public:
  explicit NvbandwidthReader(const Cursor& cursor) : NvbandwidthResults(cursor) { output.is_excerpt = true; }

  /// A loop of excerpts runs the same test again.
  bool continues_with(Role role) const override {
    return role == Role::opening && !contains(finished_tests_, trim(cursor().text));
  }

  void read_heading(const Match&) { output.is_excerpt = false; }

  bool read_device(const Match& line) {
    if (!finished_tests_.empty()) return false;
    add_device(line["device"]);
    return true;
  }

  void read_test(const Match& line) {
    if (rows_ > 0 && !output.is_excerpt) mark_incomplete("a matrix is cut short");
    keep_last_row();
    test_ = line["test"];
    rows_ = 0;
  }

  bool read_row(const Match&) {
    if (test_.empty()) return false;
    // The last number of a row may be cut short, so a row only counts once another line follows.
    keep_last_row();
    // The first has the numbers of the columns.
    if (++rows_ > 1) last_row_ = {here(), std::string(cursor().text)};
    return true;
  }

  void read_end_of_test(const Match&) {
    keep_last_row();
    if (finished_tests_.size() < max_nvbandwidth_tests) finished_tests_.push_back("Running " + test_ + ".");
    test_.clear();
    rows_ = 0;
  }

  bool read_error(const Match&) {
    if (test_.empty() && !finished_tests_.empty()) return false;
    add_error(trim(cursor().text));
    return true;
  }

  void finish() override {
    if (output.is_excerpt) keep_last_row();
    const bool stops_early = !test_.empty() || finished_tests_.empty();
    if (stops_early && !output.is_excerpt) mark_incomplete("it ends before a test's SUM line");
    add_results();
  }

 private:
  static constexpr std::size_t max_nvbandwidth_tests = 200;

  void keep_last_row() {
    if (!last_row_) return;
    const auto words = words_of(last_row_->text);
    add_row(test_, whole_number(words[0], 0), std::span(words).subspan(1), last_row_->source);
    last_row_.reset();
  }

  std::string test_;
  std::vector<std::string> finished_tests_;
  std::optional<UnreadLine> last_row_;
  int rows_ = 0;
};

class NvbandwidthJsonReader : public NvbandwidthResults<JsonReader> {
 public:
  using NvbandwidthResults::NvbandwidthResults;

  void read_json(std::string_view json) override {
    const auto tree = parse_tree(json);
    const auto* root = member_of(tree, "nvbandwidth");
    for (const auto& device : items_of(member_of(root, "GPU Device list"))) add_device(text_in(&device));
    add_error(text_in(member_of(root, "error")));
    for (const auto& test : items_of(member_of(root, "testcases"))) {
      add_error(text_in(member_of(test, "error")));
      for (std::size_t row = 0; const auto& line : items_of(member_of(test, "bandwidth_matrix"))) {
        std::vector<std::string> cells;
        for (const auto& cell : items_of(&line)) cells.push_back(word_in(&cell));
        add_row(text_in(member_of(test, "name")), row++, std::vector<std::string_view>(cells.begin(), cells.end()),
                output.source);
      }
    }
    add_results();
  }
};

}  // namespace

Format nvbandwidth_format() {
  using Log = NvbandwidthReader;
  return {"nvbandwidth",
          make_reader<Log>,
          {{Role::heading, "nvbandwidth Version:", "nvbandwidth Version: v0.7", on<&Log::read_heading>},
           {Role::opening, R"(Running (?P<test>\w+_memcpy\w*)\.)", "Running host_to_device_memcpy_ce.",
            on<&Log::read_test>},
           {Role::body, R"(^\s*Running (?P<test>\w+)\.?\s*$)", "Running host_device_latency_sm.", on<&Log::read_test>},
           {Role::body, R"(^\s*Device (?P<device>\d+: .*))", "Device 0: NVIDIA H100 80GB HBM3 (00000000:18:00)",
            on<&Log::read_device>},
           {Role::body, R"(^\s*\d+(?:\s+(?:[\d.]+|N/A))*\s*$)", " 0     55.30     N/A", on<&Log::read_row>},
           {Role::body, R"(^\s*(?:SUM \w+ |Waiv(?:ed|ing)))", "SUM host_to_device_memcpy_ce 110.50",
            on<&Log::read_end_of_test>},
           {Role::body, R"(Invalid value when checking the pattern|CUDA_ERROR_|^\s*(?:ERROR|ASSERT))",
            "Invalid value when checking the pattern at <0x7f00>", on<&Log::read_error>}}};
}

Format nvbandwidth_json_format() {
  return json_format<NvbandwidthJsonReader>("nvbandwidth", R"("nvbandwidth" ?:\s*(?:\{|$))", R"(  "nvbandwidth" : {)");
}

}  // namespace gpuvet::formats
