// The lines that give a file its structure, and the table of the lines that start each tool's output.
#pragma once

#include "formats/evidence/reader.hpp"

namespace gpuvet::formats {

struct Landmark {
  /// The kinds from `section` on only count within a bug report.
  enum class Kind { command, reboot, host_at_boot, bug_report, section, old_section, date, uname, end_of_bug_report };
  Kind kind;
  std::string pattern;
  std::string_view sample;
};
const PatternTable<Landmark>& landmarks();

/// The headings and openings of all formats.
struct OutputStart {
  std::string pattern;
  const Format* format;
  const LineRule* rule;
};
const PatternTable<OutputStart>& output_starts();
const PatternTable<LineRule>& tool_errors();

/// All patterns that are searched for in every line. Most lines have none of their literals, and need no other search.
const PatternSet& patterns_of_any_line();

}  // namespace gpuvet::formats
