// `dcgmi diag` of versions 2 to 4, as a table and as JSON. A test that did not pass becomes a defect.
#include <algorithm>

#include "formats/evidence/repeats.hpp"
#include "formats/evidence/tools/json_reader.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {
namespace {

constexpr int all_gpus = -1;
constexpr std::size_t longest_dcgm_message = 400, max_dcgm_outcomes = 20'000;

struct DcgmOutcome {
  std::string test, status, message;
  int gpu = all_gpus;
  /// Its tests of the deployment load no GPU.
  bool loads = true;
  int error_category = 0;
  Source source;
};

bool is_the_hardwares(const DcgmOutcome& outcome) {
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

void add_dcgm_results(const std::vector<DcgmOutcome>& outcomes, ParsedOutput& output) {
  output.is_recognised = true;
  output.coverage = ParsedOutput::Coverage::counts;
  output.numbering = ParsedOutput::Numbering::smi;
  auto& listed = output.node.gpus;
  for (const auto& outcome : outcomes) {
    if (outcome.gpu >= 0 && listed.size() < max_gpus && std::ranges::count(listed, outcome.gpu, &Gpu::index) == 0)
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
      if (status != "skip") add_sources(result.sources, {outcome.source});
      result.defects.push_back({outcome.test,
                                valid_utf8(outcome.message.substr(0, longest_dcgm_message)),
                                {{"status", status == "fail" || status == "warn" ? status : "skip"},
                                 {"cause", is_the_hardwares(outcome) ? "hardware" : "software"}}});
    }
  }
  for (auto& [index, result] : results) {
    if (const auto gpu = std::ranges::find(listed, index, &Gpu::index); gpu != listed.end())
      result.gpus = {own_gpu(gpu - listed.begin())};
    if (!result.defects.empty() || *result.metrics[0].value > 0) output.results.push_back(std::move(result));
  }
}

/// The tests of the category Deployment.
const std::string deployment_tests =
    "software|Denylist|Blacklist|NVML Library|CUDA Main Library|Permissions and OS Blocks|Persistence Mode"
    "|Environment Variables|Page Retirement(?:/Row Remap)?|Graphics Processes|Inforom";

const std::string load_tests =
    "GPU Memory|PCIe|Diagnostic|Memory Bandwidth|Targeted (?:Stress|Power)|SM Stress|Memtest|Pulse Test|EUD Test"
    "|memory|pcie|diagnostic|memory_bandwidth|targeted_(?:stress|power)|memtest|pulse_test|nvbandwidth";

class DcgmiTableReader : public Reader {
 public:
  explicit DcgmiTableReader(const Cursor& cursor) : Reader(cursor) { output.is_excerpt = true; }

  bool continues_with(Role role) const override { return role == Role::opening && !has_ended_; }

  void read_heading(const Match&) { output.is_excerpt = false; }

  void read_device_ids(const Match& row) {
    for (const auto& id : split(row["ids"], ',')) numbered_gpu(output.node.gpus.size()).pci_id = "10de:" + lower(id);
  }

  bool read_status(const Match& row) {
    static const Pattern deployment{"^(?:" + deployment_tests + ")$"};
    // Other tables have cells that say Pass or Fail too.
    if (has_ended_ || outcomes_.size() > max_dcgm_outcomes) return false;
    if (const auto name = trim(row["test"]); !name.empty()) {
      test_ = name;
      first_of_test_ = outcomes_.size();
    }
    DcgmOutcome outcome{
        .test = test_, .status = row.text("status"), .loads = !deployment.found_in(test_), .source = here()};
    const auto numbers = split(row["gpus"], ',');
    // Version 4 sums a test up in its own row, and then has a row for each GPU.
    const bool follows_summary = outcomes_.size() == first_of_test_ + 1 && outcomes_.back().gpu == all_gpus;
    if (!numbers.empty() && follows_summary && outcomes_.back().message.empty()) {
      summary_fails_ |= outcomes_.back().status == "Fail";
      outcomes_.pop_back();
    }
    if (numbers.empty()) outcomes_.push_back(outcome);
    for (const auto& number : numbers) outcomes_.emplace_back(outcome).gpu = whole_number(number);
    last_line_ = here().line;
    return true;
  }

  bool read_any_status(const Match& row) { return is_within_table() && read_status(row); }

  /// A message wraps, and belongs to what did not pass in the rows above.
  bool read_message(const Match& row) {
    if (!is_within_table()) return false;
    last_line_ = here().line;
    const auto name = trim(row["name"]);
    if (!name.empty()) is_in_info_ = name.starts_with("Info");
    if (is_in_info_) return true;
    for (auto place = first_of_test_; place < outcomes_.size(); ++place) {
      auto& outcome = outcomes_[place];
      if ((outcome.status == "Pass" && place + 1 < outcomes_.size()) || outcome.message.size() > longest_dcgm_message)
        continue;
      outcome.message.append(outcome.message.empty() ? "" : " ").append(trim(row["text"]));
    }
    return true;
  }

  void read_border(const Match&) { has_ended_ = true; }

  void finish() override {
    if (!output.is_excerpt && (!has_ended_ || outcomes_.empty())) mark_incomplete("its table is cut short");
    if (summary_fails_ && std::ranges::count(outcomes_, "Fail", &DcgmOutcome::status) == 0)
      mark_incomplete("a test failed, and the row of the GPU that failed it is missing");
    // A list of ids that wraps, or is of some GPUs, says nothing about their numbers.
    auto& gpus = output.node.gpus;
    if (std::ranges::any_of(outcomes_, [&](const DcgmOutcome& any) { return any.gpu >= std::ssize(gpus); }))
      gpus.clear();
    output.gpu_lines.clear();
    add_dcgm_results(outcomes_, output);
  }

 private:
  /// An excerpt has no closing border, so it ends where other text begins.
  bool is_within_table() const { return !has_ended_ && (!output.is_excerpt || here().line - last_line_ <= 3); }

  std::vector<DcgmOutcome> outcomes_;
  std::string test_;
  std::size_t first_of_test_ = 0;
  std::int64_t last_line_ = 0;
  bool has_ended_ = false, is_in_info_ = false, summary_fails_ = false;
};

class DcgmiJsonReader : public JsonReader {
 public:
  using JsonReader::JsonReader;
  void read_json(std::string_view json) override;
};

void DcgmiJsonReader::read_json(std::string_view json) {
  const auto tree = parse_tree(json);
  const auto* root =
      member_of(tree, member_of(tree, "DCGM Diagnostic") != nullptr ? "DCGM Diagnostic" : "DCGM GPU Diagnostic");
  auto& gpus = output.node.gpus;
  for (const auto& group : items_of(member_of(tree, "entity_groups"))) {
    for (const auto& entity : text_in(member_of(group, "entity_group")) == "GPU"
                                  ? items_of(member_of(group, "entities"))
                                  : std::span<const JsonValue>()) {
      if (gpus.size() == max_gpus) break;
      auto& gpu = gpus.emplace_back(Gpu{.index = whole_number(word_in(member_of(entity, "entity_id")), 0)});
      if (const auto serial = text_in(member_of(entity, "serial_num")); !serial.empty())
        gpu.board.serial = std::string(serial);
    }
  }
  std::vector<DcgmOutcome> outcomes;
  const auto add = [&](DcgmOutcome outcome, const JsonValue& result) {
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
                                  : std::vector<std::string>{};
    if (numbers.empty()) outcomes.push_back(outcome);
    for (const auto& number : numbers) outcomes.emplace_back(outcome).gpu = whole_number(number);
  };
  for (const auto& category : items_of(member_of(root, "test_categories"))) {
    for (const auto& test : items_of(member_of(category, "tests"))) {
      const DcgmOutcome own{.test = std::string(text_in(member_of(test, "name"))),
                            .loads = text_in(member_of(category, "category")) != "Deployment",
                            .source = output.source};
      const auto results = items_of(member_of(test, "results"));
      for (const auto& result : results) add(own, result);
      const auto* summary = member_of(test, "test_summary");
      const auto says_the_same = [&](const JsonValue& result) {
        return text_in(member_of(result, "status")) == text_in(member_of(summary, "status"));
      };
      if (summary != nullptr && std::ranges::none_of(results, says_the_same)) add(own, *summary);
    }
  }
  add_dcgm_results(outcomes, output);
  if (const auto error = word_in(member_of(root, "runtime_error")) + word_in(member_of(tree, "runtime_error"));
      !error.empty() || outcomes.empty())
    mark_incomplete("it did not run: " + valid_utf8(error.substr(0, 300)));
}

}  // namespace

Format dcgmi_table_format() {
  using Table = DcgmiTableReader;
  const std::string status = "(?P<status>Pass|Fail|Warn|Skip)";
  const std::string any_test = R"(\|(?P<test>[^|]*)\| )";
  return {
      "dcgmi diag",
      make_reader<Table>,
      {{Role::heading, R"(\| Diagnostic +\| Result)", "| Diagnostic      | Result     |", on<&Table::read_heading>},
       {Role::opening, any_test + status + R"( - (?:All|GPUs?: (?P<gpus>[\d, ]+)))", "|     | Fail - GPU: 2  |",
        on<&Table::read_status>},
       {Role::opening, any_test + R"(GPU(?P<gpus>\d+): )" + status, "|     | GPU2: Fail  |", on<&Table::read_status>},
       {Role::opening, R"(\| (?P<test>)" + deployment_tests + "|" + load_tests + R"() +\| )" + status + R"( +\|)",
        "| Persistence Mode    | Fail    |", on<&Table::read_status>},
       {Role::body, R"(^\s*\| GPU Device IDs Detected +\|(?P<ids>[^|]*)\|)", "| GPU Device IDs Detected | 2330, 2330 |",
        on<&Table::read_device_ids>},
       {Role::body, R"(^\s*)" + any_test + status + R"( *(?:\||$))", "| pcie    | Pass    |",
        on<&Table::read_any_status>},
       {Role::body, R"(^\s*[+|](?:-+  \w|=))", "+-----  Hardware  ----------+-----------+"},
       {Role::body, R"(^\s*\+-{10,}\+-+\+)", "+---------------------------+-----------+", on<&Table::read_border>},
       {Role::body, R"(^\s*\|(?P<name>[^|]*)\|(?P<text>[^|]*)\|)", "| Warning | A memory mismatch was detected |",
        on<&Table::read_message>}}};
}

Format dcgmi_json_format() {
  return json_format<DcgmiJsonReader>("dcgmi diag", R"("DCGM (?:GPU )?Diagnostic" ?:)", R"(  "DCGM Diagnostic" : {)");
}

}  // namespace gpuvet::formats
