// Adds a run to a history, and judges each host of a history with its past.
#pragma once

#include "history/history.hpp"
#include "model/report.hpp"

namespace gpuvet::history {

/// Adds a judged run to the history in this file, and returns what its parts have done. Where the file fails, the Past
/// says why.
Past remember(const Report& report, const std::string& file);

/// Each host's latest run, judged with what came before. Throws InputError where there is no such host.
HistoryView view_of(History& history, const std::optional<std::string>& only_host);

}  // namespace gpuvet::history
