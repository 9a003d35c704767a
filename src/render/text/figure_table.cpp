#include "render/text/figure_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/text.hpp"
#include "render/metric_cells.hpp"
#include "render/shared_table.hpp"

namespace gpuvet::render {
namespace {

using Columns = std::vector<const Gpu*>;

Cell status_cell(const Result* result) {
  if (result == nullptr || result->status == Status::skipped) return {"- ", Tone::dim};
  return {std::string(name_of(result->status)) + " ", tone_of(result->status)};
}

class FigureTable {
 public:
  FigureTable(const Report& report, Columns gpus) : report_(report), gpus_(std::move(gpus)), roomy_(gpus_.size() <= 4) {
    Row heading{"", "", "", "expect"};
    if (roomy_) heading.emplace_back("peak");
    for (const Gpu* gpu : gpus_) heading.emplace_back(report.node.label(gpu->id()).substr(gpu->mig ? 4 : 0) + " ");
    if (gpus_.size() == 1) heading.emplace_back("of peak");
    for (auto& cell : heading) cell.tone = Tone::bold;
    rows_.push_back(heading);
  }

  void add_check(const std::string& check) {
    std::vector<const Result*> results;
    std::vector<const Metric*> figures;
    for (const Gpu* gpu : gpus_) {
      const auto found = std::ranges::find_if(report_.results, [&](const Result& result) {
        return result.check == check && !is_shared(result) && (result.gpus.empty() || contains(result.gpus, gpu->id()));
      });
      results.push_back(found == report_.results.end() ? nullptr : &*found);
      if (results.back() == nullptr) continue;
      for (const auto& metric : found->metrics) {
        const auto same = [&](const Metric* seen) { return seen->same_figure(metric); };
        if (std::ranges::none_of(figures, same)) figures.push_back(&metric);
      }
    }
    for (const Metric* figure : figures) add_figure(figure == figures.front() ? check : "", *figure, results);
    if (!figures.empty()) return;
    Row row{check};
    row.resize(roomy_ ? 5 : 4);
    for (const Result* result : results) row.push_back(status_cell(result));
    rows_.push_back(row);
  }

  std::string text(bool colour) const { return table(rows_, 3, colour, roomy_ ? 2 : 1); }

 private:
  /// With many GPUs, the source's first letter must do.
  std::string floor_words(const Expectation& expected) const {
    const bool wordy = std::ranges::count_if(report_.node.gpus, &Gpu::selected) <= most_gpus_with_words;
    return fmt::format("{}+ {:{}}", figure(expected.warn_below), name_of(expected.source).substr(0, wordy ? 12 : 1),
                       wordy ? 9 : 1);
  }

  /// Floors follow each GPU's own clock and link. GPUs share a row, with the least of their floors, unless that would
  /// mislead.
  void add_figure(const std::string& check, const Metric& wanted, const std::vector<const Result*>& results) {
    constexpr double like_floors = 1.1;
    std::vector<const Metric*> metrics;
    std::vector<const Metric*> judged;
    for (const Result* result : results) {
      const Metric* found = nullptr;
      for (const auto& metric : result == nullptr ? std::span<const Metric>() : std::span(result->metrics))
        found = metric.same_figure(wanted) ? &metric : found;
      if (metrics.emplace_back(found) != nullptr && found->expected) judged.push_back(found);
    }
    const auto floor_of = [](const Metric* metric) { return metric->expected->warn_below; };
    std::ranges::stable_sort(judged, {}, floor_of);
    std::vector<const Metric*> lenient;
    std::map<const Metric*, std::size_t> row_of;
    for (const Metric* metric : judged) {
      const auto looks_good = [&] {
        return metric->status != Status::pass && metric->value.value_or(0) >= floor_of(lenient.back()) &&
               metric->value.value_or(0) < floor_of(metric);
      };
      if (lenient.empty() || floor_of(metric) > like_floors * floor_of(lenient.back()) || looks_good())
        lenient.push_back(metric);
      row_of[metric] = lenient.size() - 1;
    }
    if (lenient.empty()) lenient.push_back(nullptr);
    for (std::size_t at = lenient.size(); at-- > 0;) {
      auto& row = rows_.emplace_back(row_start(at + 1 == lenient.size() ? check : "", wanted, lenient[at]));
      for (std::size_t gpu = 0; gpu < results.size(); ++gpu)
        row.push_back(row_of[metrics[gpu]] != at ? Cell()
                      : metrics[gpu] != nullptr  ? value_cell(*metrics[gpu])
                                                 : status_cell(results[gpu]));
      if (gpus_.size() == 1 && lenient[at] != nullptr)
        row.emplace_back(fmt::format("{:.0f}%", 100 * lenient[at]->value.value_or(0) / lenient[at]->expected->peak));
    }
  }

  Row row_start(const std::string& check, const Metric& wanted, const Metric* lenient) const {
    Row row{check, wanted.title(), {wanted.unit == "count" ? "" : wanted.unit, Tone::dim}};
    row.emplace_back(lenient == nullptr ? "" : floor_words(*lenient->expected), Tone::dim);
    if (roomy_) row.emplace_back(lenient == nullptr ? "" : figure(lenient->expected->peak), Tone::dim);
    return row;
  }

  const Report& report_;
  Columns gpus_;
  bool roomy_;
  std::vector<Row> rows_;
};

}  // namespace

std::string figure_tables(const Report& report, bool colour, bool brief) {
  std::vector<std::string> checks;
  for (const auto& result : report.results) {
    if (!is_shared(result) && result.status != Status::skipped && !contains(checks, result.check))
      checks.push_back(result.check);
  }
  // A sweep's long titles leave room for half as many GPUs.
  const bool sweeps = std::ranges::any_of(report.results, [](const Result& result) {
    return !is_shared(result) && std::ranges::any_of(result.metrics, &Metric::is_point);
  });
  const std::size_t per_table = sweeps ? 4 : 8;
  std::vector<Columns> groups;
  for (const auto& gpu : report.node.gpus) {
    if (!gpu.selected || checks.empty()) continue;
    if (groups.empty() || groups.back().size() == per_table) groups.emplace_back();
    groups.back().push_back(&gpu);
  }
  std::string text;
  for (const auto& group : groups) {
    FigureTable figures(report, group);
    for (const auto& check : checks) figures.add_check(check);
    text += figures.text(colour) + "\n";
  }
  for (const auto& result : report.results) {
    if (is_shared(result)) text += shared_tables(report.node, result, colour, brief);
  }
  return text;
}

}  // namespace gpuvet::render
