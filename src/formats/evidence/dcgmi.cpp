// `dcgmi diag` of versions 3 and 4, as a table and as JSON. A test that did not pass becomes a defect.
#include <algorithm>
#include "base/decode.hpp"
#include "formats/evidence/piece.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {

namespace {

constexpr int all_gpus = -1;

struct Outcome {
  std::string test, status, message;
  int gpu = all_gpus;
  /// Its tests of the deployment load no GPU.
  bool loads = true;
  int error_category = 0;
};

bool is_the_hardwares(const Outcome& outcome) {
  // dcgmErrorCategory_t
  if (outcome.error_category >= 3 && outcome.error_category <= 15) return outcome.error_category >= 9;
  const auto words = lower(outcome.test + " " + outcome.message);
  const auto has_any = [&](std::initializer_list<const char*> parts) {
    return std::ranges::any_of(parts, [&](const char* part) { return contains(words, part); });
  };
  if (has_any({"remap", "retire", "inforom"})) return true;
  return outcome.loads && !has_any({"permission", "allocat", "out of memory", "library", "driver version",
                                    "persistence", "processes", "not supported"});
}

Piece piece_of(const std::vector<Outcome>& outcomes, std::vector<Gpu> gpus) {
  Piece piece{.source = "dcgmi diag", .node = {.gpus = std::move(gpus)}, .gpus = Piece::Gpus::counts, .numbered = true};
  auto& listed = piece.node.gpus;
  for (const auto& outcome : outcomes) {
    if (outcome.gpu >= 0 && listed.size() < most_gpus && std::ranges::count(listed, outcome.gpu, &Gpu::index) == 0)
      listed.push_back({.index = outcome.gpu});
  }
  std::ranges::sort(listed, {}, &Gpu::index);
  std::map<int, Result> results;
  for (const auto& outcome : outcomes) {
    auto& result = results
                       .try_emplace(outcome.gpu, Result{.check = "dcgmi",
                                                        .metrics = {{"passed", 0.0, "count", {}, Better::neither}}})
                       .first->second;
    const auto status = lower(outcome.status);
    if (status == "pass" && !contains(lower(outcome.message), "allocat")) {
      if (outcome.loads) result.metrics[0].value = *result.metrics[0].value + 1;
    } else {
      result.defects.push_back({outcome.test,
                                outcome.message.substr(0, 400),
                                {{"status", status == "fail" || status == "warn" ? status : "skip"},
                                 {"cause", is_the_hardwares(outcome) ? "hardware" : "software"}}});
    }
  }
  for (auto& [index, result] : results) {
    if (const auto gpu = std::ranges::find(listed, index, &Gpu::index); gpu != listed.end())
      result.gpus = {own_gpu(gpu - listed.begin())};
    if (!result.defects.empty() || *result.metrics[0].value > 0) piece.results.push_back(std::move(result));
  }
  return piece;
}

/// "Pass - GPUs: 0, 1", "Fail - GPU: 2", "Pass - All", "GPU2: Fail" or "Pass".
void add_table_cell(const Outcome& row, const std::string& cell, std::vector<Outcome>& outcomes) {
  auto outcome = row;
  if (starts_like(cell, "GPU9")) {
    outcome.gpu = whole_number(cell.substr(3));
    outcome.status = value_after(cell, ":", " ");
    // It says in full what the test's own row summed up.
    std::erase_if(outcomes, [&](const Outcome& any) {
      return any.test == row.test && any.gpu == all_gpus && any.message.empty();
    });
    return outcomes.push_back(outcome);
  }
  outcome.status = cell.substr(0, 4);
  const auto numbers = split(value_after(cell, ":", ""), ',');
  if (numbers.empty()) outcomes.push_back(outcome);
  for (const auto& number : numbers) outcomes.emplace_back(outcome).gpu = whole_number(number);
}

}  // namespace

Piece read_dcgmi_table(const Lines& lines) {
  constexpr std::size_t most_outcomes = 20'000;
  std::vector<Outcome> outcomes;
  std::vector<Gpu> gpus;
  Outcome row;
  for (const auto& line : lines) {
    if (contains(line, "-----  ")) row.loads = !contains(line, "Deployment");
    const auto first = line.find('|');
    const auto second = line.find('|', first + 1);
    if (second == std::string::npos || outcomes.size() > most_outcomes) continue;
    const auto name = value_after(line, "|", "|");
    const auto cell = value_after(line.substr(second), "|", "|");
    const bool is_status = starts_like(cell, "GPU9")
                               ? contains({"Pass", "Fail", "Warn", "Skip"}, value_after(cell, ":", ""))
                               : contains({"Pass", "Fail", "Warn", "Skip"}, cell.substr(0, cell.find(" - ")));
    if (name == "GPU Device IDs Detected") {
      for (const auto& id : split(cell, ','))
        gpus.push_back({.index = static_cast<int>(gpus.size()), .pci_id = "10de:" + lower(id)});
    } else if (is_status) {
      if (!name.empty()) row.test = name;
      add_table_cell(row, cell, outcomes);
    } else if (!name.starts_with("Info")) {
      // A message wraps, and belongs to what did not pass in the row above.
      for (auto last = outcomes.rbegin();
           last != outcomes.rend() && last->test == row.test && last->message.size() < 400; ++last) {
        if (last->status != "Pass" || last == outcomes.rbegin())
          last->message += (last->message.empty() ? "" : " ") + cell;
      }
    }
  }
  if (outcomes.empty()) throw InputError("the table of dcgmi diag has no result");
  // A list of ids that wraps, or is of some GPUs, says nothing of their numbers.
  if (std::ranges::any_of(outcomes, [&](const Outcome& any) { return any.gpu >= std::ssize(gpus); })) gpus.clear();
  auto piece = piece_of(outcomes, gpus);
  if (!contains(lines.back(), "+---"))
    piece.incidents.push_back({Trouble::library_error, {}, "dcgmi", "its table is cut short"});
  return piece;
}

Piece read_dcgmi_json(std::string_view json) {
  const auto tree = parse_tree(json);
  const auto* root =
      member_of(tree, member_of(tree, "DCGM Diagnostic") != nullptr ? "DCGM Diagnostic" : "DCGM GPU Diagnostic");
  std::vector<Gpu> gpus;
  for (const auto& group : items_of(member_of(tree, "entity_groups"))) {
    for (const auto& entity : text_in(member_of(group, "entity_group")) == "GPU"
                                  ? items_of(member_of(group, "entities"))
                                  : std::span<const JsonValue>()) {
      if (gpus.size() == most_gpus) break;
      auto& gpu = gpus.emplace_back(Gpu{.index = whole_number(word_in(member_of(entity, "entity_id")), 0)});
      if (const auto serial = text_in(member_of(entity, "serial_num")); !serial.empty())
        gpu.board.serial = std::string(serial);
    }
  }
  std::vector<Outcome> outcomes;
  const auto add = [&](Outcome outcome, const JsonValue& result) {
    outcome.status = text_in(member_of(result, "status"));
    outcome.message = text_in(member_of(result, "warnings"));
    for (const auto& warning : items_of(member_of(result, "warnings"))) {
      outcome.message += std::string(outcome.message.empty() ? "" : " ") +=
          warning.IsString() ? text_in(&warning) : text_in(member_of(warning, "warning"));
      outcome.error_category =
          std::max(outcome.error_category, whole_number(word_in(member_of(warning, "error_category")), 0));
    }
    const bool is_a_gpu =
        member_of(result, "entity_group") == nullptr || text_in(member_of(result, "entity_group")) == "GPU";
    const auto numbers = is_a_gpu ? split(word_in(member_of(result, "gpu_id")) + word_in(member_of(result, "gpu_ids")) +
                                              word_in(member_of(result, "entity_id")),
                                          ',')
                                  : Lines{};
    if (numbers.empty()) outcomes.push_back(outcome);
    for (const auto& number : numbers) outcomes.emplace_back(outcome).gpu = whole_number(number);
  };
  for (const auto& category : items_of(member_of(root, "test_categories"))) {
    for (const auto& test : items_of(member_of(category, "tests"))) {
      const Outcome own{.test = std::string(text_in(member_of(test, "name"))),
                        .loads = text_in(member_of(category, "category")) != "Deployment"};
      const auto results = items_of(member_of(test, "results"));
      for (const auto& result : results) add(own, result);
      const auto* summary = member_of(test, "test_summary");
      const auto says_the_same = [&](const JsonValue& result) {
        return text_in(member_of(result, "status")) == text_in(member_of(summary, "status"));
      };
      if (summary != nullptr && std::ranges::none_of(results, says_the_same)) add(own, *summary);
    }
  }
  auto piece = piece_of(outcomes, gpus);
  if (const auto error = word_in(member_of(root, "runtime_error")) + word_in(member_of(tree, "runtime_error"));
      !error.empty() || outcomes.empty())
    piece.incidents.push_back({Trouble::library_error, {}, "dcgmi", "it did not run: " + error.substr(0, 300)});
  return piece;
}

}  // namespace gpuvet::formats
