// Parses the command line. CLI11 is slow to compile, so only this file includes it, and this file includes no header
// that changes often.
#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/text.hpp"
#include "cli/help.hpp"
#include "cli/terminal.hpp"

namespace gpuvet::cli {

/// What --version prints. The build writes it.
extern const char* const version_text;

namespace {

using Words = std::vector<std::string>;

CLI::Option* add_target(CLI::App& parser, const OptionSpec& spec) {
  if (spec.is_switch()) return parser.add_flag(spec.name, *std::get<bool*>(spec.target), spec.help);
  if (const auto* store = std::get_if<OptionSpec::Store>(&spec.target))
    return parser.add_option_function<std::string>(spec.name, *store, spec.help);
  auto* list = parser.add_option(spec.name, *std::get<Words*>(spec.target), spec.help);
  if (spec.splits_at_commas) list->delimiter(',')->allow_extra_args(false);
  return list;
}

void add_option(CLI::App& parser, const OptionSpec& spec) {
  auto* option = add_target(parser, spec);
  option->type_name(spec.value_name)->default_str(spec.default_value)->required(spec.is_required);
  if (!spec.excluded.empty()) option->excludes(spec.excluded);
  if (spec.is_existing_folder) option->check(CLI::ExistingDirectory.description(""));
  if (spec.choices.empty()) return;
  option->transform(CLI::IsMember(spec.choices, CLI::ignore_case).description(""));
  option->type_name("{" + CLI::detail::join(spec.choices, ",") + "}");
}

void add_command(CLI::App& program, const CommandSpec& spec) {
  auto* parser = program.add_subcommand(spec.name, spec.summary);
  for (const auto& option : spec.options) add_option(*parser, option);
}

/// The argument that takes every word that is left, if the command has one.
const OptionSpec* list_argument(const CommandSpec& command) {
  const auto found = std::ranges::find_if(command.options, [](const OptionSpec& option) {
    return !option.is_flag() && std::holds_alternative<Words*>(option.target);
  });
  return found == command.options.end() ? nullptr : &*found;
}

/// Removes "--" and returns the words after it. CLI11 must not see them: it would split a word such as "[1,2]".
Words take_literal_words(Words& arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  if (dashes == arguments.end()) return {};
  Words literal(dashes + 1, arguments.end());
  arguments.erase(dashes, arguments.end());
  return literal;
}

bool names_no_command(const Words& arguments) {
  return arguments.empty() || (arguments[0].starts_with('-') && !contains({"-h", "--help", "--version"}, arguments[0]));
}

}  // namespace

int parse_and_run(const ProgramSpec& program, Words arguments) {
  if (names_no_command(arguments)) arguments.insert(arguments.begin(), "run");
  CLI::App parser(program.summary, "gpuvet");
  parser.set_version_flag("--version", version_text);
  for (const auto& command : program.commands) add_command(parser, command);
  parser.require_subcommand(0, 1);

  const bool is_known = !arguments[0].starts_with('-');
  const CommandSpec* command = is_known ? &find_command(program, arguments[0]) : nullptr;
  const auto* list = is_known ? list_argument(*command) : nullptr;
  const auto literal = list != nullptr ? take_literal_words(arguments) : Words();
  if (!literal.empty()) parser.get_subcommand(command->name)->get_option(list->name)->required(false);

  std::ranges::reverse(arguments);  // CLI11 takes them from the back
  try {
    parser.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    const auto asked = parser.get_subcommands();
    print(asked.empty() ? program_help(program) : command_help(find_command(program, asked.front()->get_name())));
    return 0;
  } catch (const CLI::Success& version) {
    return parser.exit(version);
  } catch (const CLI::ParseError& error) {
    const auto help = is_known ? "gpuvet " + command->name + " --help" : "gpuvet --help";
    throw InputError(std::string(error.what()) + ". See " + help + ".");
  }
  if (list != nullptr) std::ranges::copy(literal, std::back_inserter(*std::get<Words*>(list->target)));
  return command->run();
}

}  // namespace gpuvet::cli
