#pragma once

#include "model/report.hpp"

namespace gpuvet::render {

/// One screen of a judged report: the machine, the figures, the findings and the verdict.
std::string report_text(const Report& report, bool colour);

/// What was skipped, the findings and the verdict.
std::string conclusion_text(const Report& report, bool colour);

std::string verdict_word(Verdict verdict, bool colour);
std::string findings_text(const Report& report, bool colour);

}  // namespace gpuvet::render
