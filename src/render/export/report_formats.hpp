// A judged report for tickets, spreadsheets, CI and schedulers.
#pragma once

#include "model/report.hpp"

namespace gpuvet::render {

std::string findings_markdown(const Report& report, const std::string& title);
std::string report_markdown(const Report& report);
/// A row for each figure, or for a result that has none.
std::string report_csv(const Report& report);

struct TestCase {
  std::string group, name;
  double seconds = 0;
  Status status = Status::pass;
  std::string text;
};
/// A warning is a failure only where `strict`. The last case is the verdict, with every finding.
std::string junit_suite(const Report& report, const std::string& name, std::vector<TestCase> cases, bool strict);
std::string report_junit(const Report& report, bool strict);

/// Incomplete is an error.
Status status_of(Verdict verdict);

}  // namespace gpuvet::render
