// The text of --help and of `gpuvet help`, made from the descriptions of the commands.
#pragma once

#include "cli/command_spec.hpp"

namespace gpuvet::cli {

struct OptionGroup {
  std::string heading;
  std::vector<const OptionSpec*> options;
};

/// The arguments come first, and the flags for testing gpuvet itself last.
std::vector<OptionGroup> option_groups(const CommandSpec& command);

std::string program_help(const ProgramSpec& program);
std::string command_help(const CommandSpec& command);

/// Throws InputError, with the nearest command if the name looks like one.
const CommandSpec& find_command(const ProgramSpec& program, const std::string& name);

}  // namespace gpuvet::cli
