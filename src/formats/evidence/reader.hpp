// How a tool's output is read: a table of patterns, each with a sample line, and a class that receives the matches.
//
// To add a tool, write a file in tools/ with a Reader and a function that returns its Format, and list that function in
// reader.cpp. Add a file to tests/evidence, so that the property and fuzz tests cover it.
#pragma once

#include <memory>
#include <vector>

#include "base/pattern.hpp"
#include "formats/evidence/parsed_output.hpp"

namespace gpuvet::formats {

/// The Splitter's place in a file.
struct Cursor {
  Source source;
  /// The present line without its prefix, and with its indentation.
  std::string_view text;
  /// The shell command above the output. It is only set while a reader is being made.
  std::string command;
  /// The last line with a colon that no reader wanted, such as the date above nvidia-smi's table.
  UnreadLine line_above;
};

/// heading: the tool prints it first, so it starts a new output.
/// opening: it starts an output unless one of this format is being read, as where someone pastes only a part.
/// body: it only counts within an output.
///
/// The pattern of a heading or an opening is searched for anywhere in every line. It must match from the first
/// character that the tool prints, because whatever stands before the match is taken for the prefix of the following
/// lines. It also needs a literal of four characters. Body patterns see the line without that prefix.
enum class Role { heading, opening, body };

class Reader {
 public:
  explicit Reader(const Cursor& cursor) : cursor_(cursor), command_(cursor.command) { output.source = cursor.source; }
  virtual ~Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  /// Whether a heading or an opening of its own format belongs to the output that it is reading.
  virtual bool continues_with(Role role) const { return role == Role::opening; }
  /// Called after the last line. This is where a reader notices that the output stops early.
  virtual void finish() {}

  /// One that has nothing in it is dropped.
  ParsedOutput output;
  std::vector<ParsedOutput> further_outputs;

 protected:
  const Cursor& cursor() const { return cursor_; }
  const Source& here() const { return cursor_.source; }
  const std::string& command() const { return command_; }
  /// The N of `-i N` in the command.
  std::optional<int> gpu_in_command() const;

  Gpu& add_gpu(Gpu gpu);
  /// The GPU at this place, for a tool that only numbers them. Those before it are added too.
  Gpu& numbered_gpu(std::size_t place);
  /// At the present line.
  void add_incident(IncidentKind kind, std::string detail, std::vector<std::string> gpus = {});
  /// The output is cut short or damaged, so the verdict is at best incomplete.
  void mark_incomplete(const std::string& why);

 private:
  const Cursor& cursor_;
  std::string command_;
};

struct LineRule {
  Role role;
  std::string pattern;
  std::string_view sample;
  /// False if the line is not understood after all. Null for a line that belongs to the output and says nothing.
  bool (*read)(Reader&, const Match&) = nullptr;
};

template <class Owner, class Outcome>
bool call_method(Outcome (Owner::*method)(const Match&), Reader& reader, const Match& match) {
  if constexpr (std::is_void_v<Outcome>) {
    (static_cast<Owner&>(reader).*method)(match);
    return true;
  } else {
    return (static_cast<Owner&>(reader).*method)(match);
  }
}

/// Makes a LineRule's `read` of a reader's method. One that returns nothing always understands its line.
template <auto Method>
bool on(Reader& reader, const Match& match) {
  return call_method(Method, reader, match);
}

template <class Owner>
std::unique_ptr<Reader> make_reader(const Cursor& cursor) {
  return std::make_unique<Owner>(cursor);
}

struct Format {
  std::string_view name;
  std::unique_ptr<Reader> (*make)(const Cursor&);
  /// The first that matches counts.
  std::vector<LineRule> rules;
  /// Its reader sees each line before any other pattern does. JSON needs that, because it may quote anything.
  bool reads_first = false;
  /// The configuration files in a bug report may look like it.
  bool outside_bug_reports_only = false;
};

const std::vector<Format>& all_formats();
/// The body rules of one of all_formats().
const PatternTable<LineRule>& body_rules_of(const Format& format);

/// Error messages of one line, which may stand anywhere, even within another tool's output.
const Format& tool_errors_format();

}  // namespace gpuvet::formats
