// Turns a line that matched a row of formats/job/messages.hpp into events.
#pragma once

#include "base/pattern.hpp"
#include "formats/job/job_log.hpp"
#include "formats/job/messages.hpp"

namespace gpuvet::formats {

/// One event, or one for each task or rank that the line lists. Their source is left to the caller, and so is their
/// time, unless the message itself has one.
std::vector<LoggedEvent> events_in(const JobMessage& message, const Match& match, std::string_view text,
                                   const PrefixedLine& line);

}  // namespace gpuvet::formats
