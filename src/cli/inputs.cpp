#include "cli/inputs.hpp"

#include "checks/catalog.hpp"
#include "cli/input_file.hpp"
#include "formats/order_file.hpp"
#include "formats/report_json.hpp"
#include "formats/smi_xml.hpp"
#include "cli/all_findings.hpp"
#include "verdict/order/baseline.hpp"

namespace gpuvet::cli {
namespace {

std::variant<Report, ClusterReport> parse_report_or_dump(std::string_view text) {
  const auto first = text.find_first_of("{<");
  if (first != std::string_view::npos && text[first] == '<') return formats::parse_smi_dump(text);
  if (contains(text.substr(0, 1000), "NVSMI LOG"))
    throw InputError("it is nvidia-smi's text; its XML is needed: nvidia-smi -q -x");
  return parse_any_report(text);
}

Report one_node(std::variant<Report, ClusterReport> any) {
  if (auto* report = std::get_if<Report>(&any)) return std::move(*report);
  throw InputError("it is a cluster's report, and one node's is needed; those are in the folder nodes beside it");
}

}  // namespace

std::variant<Report, ClusterReport> load_any_report(const std::string& file) {
  return parse_file(file, max_report_bytes, parse_report_or_dump);
}

Report load_report(const std::string& file) {
  return parse_file(file, max_report_bytes, [](std::string_view text) { return one_node(parse_report_or_dump(text)); });
}

void load_order_and_baseline(const ReportFlags& flags, std::optional<Order>& order, std::optional<Baseline>& baseline) {
  if (flags.expect)
    order = parse_file(*flags.expect, formats::max_order_bytes, [](std::string_view text) {
      return formats::parse_order(text, checks::specs(), all_findings());
    });
  if (flags.baseline) {
    baseline = parse_file(*flags.baseline, max_report_bytes, [](std::string_view text) {
      return verdict::baseline_of(one_node(parse_report_or_dump(text)));
    });
  }
}

}  // namespace gpuvet::cli
