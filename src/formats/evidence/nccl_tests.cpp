#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <set>
#include "base/text.hpp"
#include "formats/evidence/piece.hpp"
#include "formats/evidence/words.hpp"
#include "formats/nccl_log.hpp"

namespace gpuvet::formats {

namespace {

class NcclTestsReader {
 public:
  void add(std::string_view line) {
    if (line.starts_with('#')) return add_comment(line);
    if (contains(line, "NCCL WARN"))
      warnings_ +=
          value_after(line, "NCCL WARN", "").substr(0, 300 - std::min<std::size_t>(300, warnings_.size())) + " ";
    if (contains(line, "NCCL version ")) result_.conditions["nccl"] = value_after(line, "NCCL version ", "+ ");
    if (contains(line, " set by environment to ") && result_.conditions.size() < 100)
      result_.conditions[value_after(line, "NCCL INFO ", " ")] = value_after(line, " set by environment to ", ".");
    if (failure_.empty() && (contains(line, "Test NCCL failure") || contains(line, "Test CUDA failure")))
      failure_ = value_after(line, "Test ", "");
    add_row(words_of(line));
  }

  Piece finish() {
    auto& gpus = piece_.node.gpus;
    const auto ranks = std::ssize(gpus);
    // Ranks on several hosts measure the network. Old ranks give only a bus, which is the same for all in a virtual
    // machine.
    if (hosts_.size() > 1) gpus.clear();
    tell_apart(gpus);
    for (std::size_t place = 0; place < gpus.size(); ++place) result_.gpus.push_back(own_gpu(place));
    result_.conditions["ranks"] = std::to_string(ranks);
    if (largest_.bytes > 0) add_figures(ranks);
    if (!failure_.empty()) {
      const auto detail =
          failure_ + (trim(warnings_).empty() ? "" : "; NCCL's warnings: " + std::string(trim(warnings_)));
      const bool at_start = largest_.bytes == 0 && failure_.starts_with("CUDA") && !contains(lower(detail), "ecc") &&
                            !contains(lower(detail), "uncorrectable");
      piece_.incidents.push_back(
          {at_start ? Trouble::collective_unavailable : nccl_trouble(detail, result_.conditions["nccl"], 0),
           {},
           "nccl-tests",
           detail});
    } else if (!ended_) {
      piece_.incidents.push_back({Trouble::library_error, {}, "nccl-tests", "its log ends before its run did"});
    }
    if (!result_.metrics.empty()) piece_.results.push_back(result_);
    return piece_;
  }

 private:
  void add_comment(std::string_view line) {
    const auto words = words_of(line.substr(1));
    if (words.empty()) return;
    if (contains(line, "validation:")) validated_ = whole_number(value_after(line, "validation:", " ")) > 0;
    if (contains(line, "Collective test starting:")) operation_ = value_after(line, "starting:", " ");
    if (words[0] == "size") {
      // Another rank's message may have run into the line.
      const auto is_last = [](const std::string& word) { return word == "#wrong" || word == "error"; };
      columns_.assign(words.begin(), std::find_if(words.rbegin(), words.rend(), is_last).base());
    }
    if (contains(line, "Out of bounds values")) {
      ended_ = true;
      if (contains(line, "FAILED")) wrong_ = std::max(wrong_, 1.0);
    }
    if (words[0] != "Rank" || piece_.node.gpus.size() >= most_ranks) return;
    hosts_.insert(value_after(line, " on ", " "));
    auto& gpu = piece_.node.gpus.emplace_back(
        Gpu{.index = static_cast<int>(piece_.node.gpus.size()), .name = value_after(line, "]", "")});
    const auto place = value_after(line, "[", "]");
    if (const auto address = pci_address_in(place)) gpu.pci = *address;
  }

  /// The last eight columns are two sets of time, algbw, busbw and errors. `redop` before them may be blank.
  void add_row(const std::vector<std::string>& words) {
    const auto first = std::ranges::find(columns_, "time");
    const auto figures = columns_.end() - first;
    if (figures < 8 || std::ssize(words) < figures + 3 || words.size() > columns_.size() || !leading_number(words[0]) ||
        !leading_number(words[1]))
      return;
    const auto is_figure = [](const std::string& cell) { return cell == "N/A" || leading_number(cell); };
    if (!std::all_of(words.end() - figures, words.end(), is_figure)) return;
    for (auto column = first; column != columns_.end(); ++column) {
      const auto cell = words.end() - (columns_.end() - column);
      const auto value = leading_number(*cell).value_or(0);
      if (*column == "#wrong") wrong_ += value;
      const Row row{*leading_number(words[0]), value, leading_number(*(cell - 1)).value_or(0)};
      if (*column == "busbw" && std::pair(row.bytes, row.bus) > std::pair(largest_.bytes, largest_.bus)) largest_ = row;
      if (*column == "busbw")
        sums_to_all_ = contains(words, "sum") && (!contains(columns_, "root") || contains(words, "-1"));
    }
  }

  void add_figures(std::ptrdiff_t ranks) {
    // Only new versions name the operation. Otherwise the ratio of the two rates tells.
    const double share = ranks > 1 ? static_cast<double>(ranks - 1) / static_cast<double>(ranks) : 0;
    const auto has_ratio = [&](double ratio) {
      return std::abs(largest_.bus - ratio * largest_.algorithm) <= 0.02 * largest_.bus;
    };
    const auto named = operation_.substr(0, operation_.find("_perf"));
    const Params params{{"bytes", static_cast<std::int64_t>(largest_.bytes)},
                        {"operation", !named.empty()                         ? named
                                      : has_ratio(2 * share) && sums_to_all_ ? "all_reduce"
                                                                             : "unnamed"}};
    auto& rate = result_.metrics.emplace_back(Metric{"bus_bandwidth", largest_.bus, "GB/s", params});
    if (ranks < 2) rate.better = Better::neither;
    result_.metrics.push_back(
        {"wrong", validated_ || wrong_ > 0 ? Real(wrong_) : Unknown{Absence::not_read, "it ran with no validation"},
         "count", params, Better::neither});
  }

  static constexpr std::size_t most_ranks = 16384;
  struct Row {
    double bytes = 0, bus = 0, algorithm = 0;
  };

  Piece piece_{"nccl-tests"};
  Result result_{.check = "nccl-tests"};
  std::set<std::string> hosts_;
  std::vector<std::string> columns_;
  std::string operation_, warnings_, failure_;
  Row largest_;
  double wrong_ = 0;
  bool validated_ = true, ended_ = false, sums_to_all_ = false;
};

}  // namespace

Piece read_nccl_tests(const Lines& lines) {
  NcclTestsReader reader;
  for (const auto& line : lines) reader.add(trim(line));
  return reader.finish();
}

}  // namespace gpuvet::formats
