// A verdict as its answer: is it good, which part, and what now. Nothing here is escaped yet.
#pragma once

#include "model/report.hpp"

namespace gpuvet::render {

/// The finding that gave the verdict. Null for a pass.
const Finding* worst_finding(const Report& report);

/// Its hosts, GPUs or parts, and its title: "GPU 5: A bad memory row could not be replaced".
std::string headline(const Node& node, const Finding& finding);
/// Its message, taken apart at its symptoms and clauses.
std::vector<std::string> evidence_of(const Finding& finding);

/// The verdict and the worst finding, in one line of at most 80 bytes.
std::string answer_line(const Report& report);
/// The same in 240 bytes, with the finding's evidence and code.
std::string brief_line(const Report& report);

}  // namespace gpuvet::render
