// Only its one-way copies by the copy engines are kept, as those are what the floors are for.
#include <algorithm>
#include <array>
#include <utility>
#include "base/decode.hpp"
#include "formats/evidence/piece.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {

namespace {

class NvbandwidthReader {
 public:
  /// "0: NVIDIA H100 80GB HBM3 (00000000:18:00)". Before 0.5 it has no address.
  void add_device(std::string_view text) {
    if (piece_.node.gpus.size() == most_gpus) return;
    const auto bracket = text.rfind('(');
    const auto address =
        bracket == std::string_view::npos ? std::nullopt : pci_address_in(value_after(text.substr(bracket), "(", ")"));
    auto& gpu =
        piece_.node.gpus.emplace_back(Gpu{.index = static_cast<int>(piece_.node.gpus.size()),
                                          .name = value_after(address ? text.substr(0, bracket) : text, ":", "")});
    if (address) gpu.pci = *address;
  }

  void add_row(const std::string& test, std::size_t row, const std::vector<std::string>& cells) {
    const auto gpus = piece_.node.gpus.size();
    for (std::size_t column = 0; column < std::min(cells.size(), gpus); ++column) {
      const auto rate = leading_number(cells[column]);
      if (!rate) continue;
      if ((test == "host_to_device_memcpy_ce" || test == "device_to_host_memcpy_ce") && row == 0) {
        result_of("nvbandwidth.host", {own_gpu(column)})
            .metrics.push_back({test.starts_with("host") ? "to_device" : "to_host", *rate, "GB/s"});
      } else if ((test == "device_to_device_memcpy_write_ce" || test == "device_to_device_memcpy_read_ce") &&
                 row != column && row < gpus && *rate > 0) {
        // Of reads and writes, the better one stands.
        auto& kept = pairs_[test.ends_with("read_ce") ? std::pair(row, column) : std::pair(column, row)];
        kept = std::max(kept, *rate);
      }
    }
  }

  void add_message(std::string_view line) {
    if (contains(line, "Invalid value when checking the pattern")) {
      result_of("nvbandwidth.host", {}).metrics = {{.name = "wrong",
                                                    .value = 1.0,
                                                    .unit = "count",
                                                    .better = Better::neither,
                                                    .verification = Verification{1, 1}}};
    } else if ((contains(line, "CUDA_ERROR_") || line.starts_with("ERROR") || line.starts_with("ASSERT")) &&
               piece_.incidents.empty()) {
      const bool of_the_gpu =
          std::ranges::any_of(std::array{"ECC_UNCORRECTABLE", "NVLINK_UNCORRECTABLE", "LAUNCH_FAILED"},
                              [&](const char* name) { return contains(line, name); });
      piece_.incidents.push_back({of_the_gpu ? Trouble::gpu_error : Trouble::library_error,
                                  {},
                                  "nvbandwidth",
                                  std::string(line.substr(0, 300))});
    }
  }

  Piece finish() {
    tell_apart(piece_.node.gpus);
    if (pairs_.empty()) return piece_;
    auto& result = piece_.results.emplace_back(Result{.check = "nvbandwidth.peer"});
    for (std::size_t place = 0; place < piece_.node.gpus.size(); ++place) result.gpus.push_back(own_gpu(place));
    for (const auto& [ends, rate] : pairs_)
      result.metrics.push_back(
          {"bandwidth", rate, "GB/s", {{"from", own_gpu(ends.first)}, {"to", own_gpu(ends.second)}}});
    return piece_;
  }

 private:
  Result& result_of(const char* check, const std::vector<std::string>& gpus) {
    const auto found = std::ranges::find(piece_.results, gpus, &Result::gpus);
    return found != piece_.results.end() ? *found : piece_.results.emplace_back(Result{.check = check, .gpus = gpus});
  }

  Piece piece_{"nvbandwidth"};
  std::map<std::pair<std::size_t, std::size_t>, double> pairs_;
};

}  // namespace

Piece read_nvbandwidth(const Lines& lines) {
  NvbandwidthReader reader;
  std::string test;
  bool has_heading = false;
  for (const auto& whole : lines) {
    const auto line = trim(whole);
    const auto words = words_of(line);
    reader.add_message(line);
    if (starts_like(line, "Device 9")) reader.add_device(line.substr(7));
    if (line.starts_with("Running ") || line.starts_with("SUM ")) {
      test = value_after(line, "Running ", ".");
      has_heading = false;
    }
    if (starts_like(line, "9") && std::exchange(has_heading, true))
      reader.add_row(test, whole_number(words[0]), {words.begin() + 1, words.end()});
  }
  return reader.finish();
}

Piece read_nvbandwidth_json(std::string_view json) {
  NvbandwidthReader reader;
  const auto tree = parse_tree(json);
  const auto* root = member_of(tree, "nvbandwidth");
  for (const auto& device : items_of(member_of(root, "GPU Device list"))) reader.add_device(text_in(&device));
  reader.add_message(text_in(member_of(root, "error")));
  for (const auto& test : items_of(member_of(root, "testcases"))) {
    reader.add_message(text_in(member_of(test, "error")));
    for (std::size_t row = 0; const auto& line : items_of(member_of(test, "bandwidth_matrix"))) {
      std::vector<std::string> cells;
      for (const auto& cell : items_of(&line)) cells.push_back(word_in(&cell));
      reader.add_row(std::string(text_in(member_of(test, "name"))), row++, cells);
    }
  }
  return reader.finish();
}

}  // namespace gpuvet::formats
