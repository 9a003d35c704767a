#include "run/progress.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpuvet::run {
namespace {

// The notes of a shorter check would be gone before they are read.
constexpr double first_note_seconds = 1;
constexpr double between_notes_seconds = 0.5;

}  // namespace

void Progress::show_note(const Node& node, const Worker& worker, const std::vector<Worker*>& all) {
  if (worker.reply.note.empty() || worker.seconds < first_note_seconds || since_note_.seconds() < between_notes_seconds)
    return;
  since_note_ = {};
  const auto& command = worker.command;
  const auto ended = std::ranges::count_if(all, [](const Worker* other) { return other->reply.done; });
  options_.on_progress(fmt::format("{}: {}{}", worker.has_gpu() ? node.label(command.gpu.id()) : command.check,
                                   worker.reply.note, ended > 0 ? fmt::format(" ({} ended)", ended) : ""));
}

}  // namespace gpuvet::run
