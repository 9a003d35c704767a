// The list of commands.
#include "cli/command_spec.hpp"

// Each name stands for a function `CommandSpec describe_name()` in name_command.cpp. This is the order of --help.
#define GPUVET_COMMANDS(COMMAND) \
  COMMAND(run)                   \
  COMMAND(watch)                 \
  COMMAND(cluster)               \
  COMMAND(replay)                \
  COMMAND(why)                   \
  COMMAND(info)                  \
  COMMAND(list)                  \
  COMMAND(report)                \
  COMMAND(compare)               \
  COMMAND(history)               \
  COMMAND(explain)               \
  COMMAND(bundle)                \
  COMMAND(expect)                \
  COMMAND(transpose)             \
  COMMAND(toolkits)              \
  COMMAND(doctor)                \
  COMMAND(generate)              \
  COMMAND(help)

namespace gpuvet::cli {

#define GPUVET_DECLARE(name) CommandSpec describe_##name();
GPUVET_COMMANDS(GPUVET_DECLARE)

ProgramSpec program_spec() {
#define GPUVET_CALL(name) describe_##name(),
  return {"Says what a GPU machine is, and whether it computes correctly and as fast as it should.",
          "With no command, gpuvet does a run. Exit status: 0 pass or warn, 1 fail, 2 bad usage, 3 incomplete.",
          {GPUVET_COMMANDS(GPUVET_CALL)}};
}

}  // namespace gpuvet::cli
