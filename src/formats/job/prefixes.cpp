#include "formats/job/prefixes.hpp"

#include <cctype>

#include "base/pattern.hpp"
#include "base/text.hpp"

namespace gpuvet::formats {
namespace {

constexpr int max_nested_prefixes = 8;

bool can_start(const JobPrefix& prefix, char first) {
  if (prefix.starts.empty()) return std::isalnum(static_cast<unsigned char>(first)) != 0;
  return prefix.starts.find(first) != std::string_view::npos;
}

Match match_prefix(std::string_view text) {
  static const auto patterns = [] {
    std::vector<Pattern> all;
    for (const auto& prefix : job_prefixes()) all.emplace_back("^" + std::string(prefix.pattern));
    return all;
  }();
  const auto& prefixes = job_prefixes();
  for (std::size_t row = 0; row < prefixes.size() && !text.empty(); ++row) {
    if (!can_start(prefixes[row], text.front())) continue;
    if (const auto match = patterns[row].search(text)) return match;
  }
  return {};
}

/// PyTorch writes "[rank5]:" before a space or before its own log prefix, and means the global rank. With
/// `--role rank --tee 3`, torchrun writes the same before every line, and means the local rank.
void take_torch_rank(int number, std::string_view rest, PrefixedLine& line) {
  static const Pattern own_log{R"(^\[?[EWIF](?: |\d{3}))"};
  line.is_uncaught = rest.starts_with(' ');
  if (line.is_uncaught || own_log.found_in(rest)) {
    line.clue.rank = number;
  } else {
    line.clue.local_rank = number;
  }
}

}  // namespace

const std::vector<JobPrefix>& job_prefixes() {
  constexpr std::string_view digit_or_space = "0123456789 ";
  static const std::vector<JobPrefix> prefixes{
      {"[", R"(\[rank(?P<torch_rank>\d{1,7})\]:)", "[rank5]:"},
      {"[", R"(\[[EWIF](?:\d{3,4} [\d:.]+)? [\w.]+:\d+\] )", "[E321 02:07:08.408 ProcessGroupNCCL.cpp:689] "},
      {"[2",
       R"(\[?\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d:\d\d[.,\d]*(?:Z|[+-]\d\d:?\d\d)?\]?:?[ \t]*(?:std(?:out|err) [FP] )?)",
       "[2025-04-06 22:31:56] "},
      {"[", R"(\[[a-z_]+(?P<local>\d{1,4})\]:)", "[default3]:"},
      {"[", R"(\[(?:[\w.@-]+,)?(?P<task>\d{1,7})\]<std\w+>:)", "[1,0]<stdout>:"},
      // MPICH's label. A longer number there is a line number.
      {"[", R"(\[(?:(?P<task>\d{1,4})|\d+)\] )", "[3] "},
      {"[", R"(\[pod/(?P<host>[\w.-]+)/[\w.-]+\] )", "[pod/train-worker-3/main] "},
      {"[", R"(\[(?:[A-Z]{4,8}|[\w./]+\.py:[\w:]+)\] )", "[launch.py:164:main] "},
      {"(", R"(\((?:Vllm)?Worker[_ ](?:rank=|TP)(?P<rank>\d{1,4})(?:_EP\d+)? pid=(?P<worker>\d{1,9})\))",
       "(VllmWorker rank=3 pid=268)"},
      {"(", R"(\([^()]{0,80}?\bpid=(?P<worker>\d{1,9})(?:, ip=(?P<host>[\d.]+))?\))",
       "(RayTrainWorker pid=1148, ip=192.0.2.1)"},
      {digit_or_space, R"( *(?P<task>\d{1,7}):(?: |$))", " 17: "},
      {digit_or_space, R"( *\d+\t)", "   812\t"},
      {"EWIF", R"([EWIF]\d{4} [\d:.]+ +\d+ \S+\] )", "W0102 15:07:07.213000 938 torch/distributed/run.py:774] "},
      {"CDEIW", R"([A-Z]{4,8} \d\d-\d\d [\d:.]+ (?:\[?[\w./]+:\d+\] )?)", "ERROR 05-12 19:01:18 [core.py:515] "},
      {"", R"((?P<host>[\w.-]+):(?P<pid>\d{1,9}):\d+ \[(?P<device>\d{1,4})\] )", "node7:1991:2084 [0] "},
      {"", R"((?P<label>[a-z0-9][a-z0-9_.-]*|[A-Z][A-Za-z0-9-]*\d)(?:: | \[std(?:out|err)\] | +\| ))", "192.0.2.1: "},
      {" ", R"( +(?:what\(\): +)?)", "  what():  "},
  };
  return prefixes;
}

PrefixedLine split_prefixes(std::string_view text) {
  PrefixedLine line{.message = text};
  auto& clue = line.clue;
  for (int depth = 0; depth < max_nested_prefixes; ++depth) {
    const auto match = match_prefix(line.message);
    if (!match) break;
    line.message = match.after();
    if (const auto rank = match.integer("torch_rank")) take_torch_rank(static_cast<int>(*rank), line.message, line);
    // A number or a word after the process's own prefix is part of the message.
    const bool is_outer = !clue.rank && !clue.pid && !clue.local_rank;
    if (is_outer && !clue.task) clue.task = match.integer("task");
    if (is_outer && clue.label.empty()) clue.label = match["label"];
    if (match.has("rank")) clue.rank = match.integer("rank");
    if (match.has("local")) clue.local_rank = match.integer("local");
    if (match.has("host")) clue.host = match["host"];
    if (match.has("device")) clue.device = match.integer("device");
    if (match.has("pid")) clue.pid = match.integer("pid");
    if (match.has("worker")) {
      clue.pid = match.integer("worker");
      line.is_of_worker = true;
    }
  }
  return line;
}

}  // namespace gpuvet::formats
