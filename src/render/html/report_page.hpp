// The page of a report, and the opening that every page shares.
#pragma once

#include "model/report.hpp"
#include "render/html/markup.hpp"

namespace gpuvet::render {

/// How every page opens: the verdict, then each finding and what to do about it.
Markup verdict_html(const Judgement& judgement, const Node& node, const std::string& title,
                    const std::string& subtitle);

Markup findings_html(const Judgement& judgement, const Node& node);

/// A cluster has no inventory, and gives `more` to stand in place of the machine.
std::string report_html(const Report& report, const Markup& more = {});

}  // namespace gpuvet::render
