#include "cli/manual.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "base/text.hpp"
#include "checks/catalog.hpp"
#include "cli/commands.hpp"

namespace gpuvet::cli {
namespace {

std::string with_escapes(std::string_view text, const std::map<char, std::string_view>& escapes) {
  std::string escaped;
  for (const char letter : text)
    escaped += escapes.contains(letter) ? escapes.at(letter) : std::string_view(&letter, 1);
  return escaped;
}

bool is_flag(const OptionHelp& option) { return option.name.starts_with("--"); }
bool takes_checks(const OptionHelp& option) { return option.name == "--only" || option.name == "--skip"; }
bool takes_path(const OptionHelp& option) {
  return !is_flag(option) || contains(option.value, "DIR") || contains(option.value, "FILE") ||
         option.value == "REPORT";
}

std::vector<std::string> choices_of(const OptionHelp& option) {
  const auto brace = option.value.find('{');
  if (brace != std::string::npos) return split(option.value.substr(brace + 1, option.value.find('}') - brace - 1), ',');
  if (!takes_checks(option)) return {};
  std::set<std::string> names;
  for (const auto& spec : checks::specs()) names.insert({spec.id, spec.id.substr(0, spec.id.find('.'))});
  return {names.begin(), names.end()};
}

std::string roff(std::string_view text) { return "\\&" + with_escapes(text, {{'\\', "\\e"}, {'-', "\\-"}}); }

std::string manual_page(const CommandHelp& program) {
  auto page = fmt::format(
      ".TH GPUVET 1 \"\" \"gpuvet {}\"\n.SH NAME\ngpuvet \\- vet a GPU machine\n.SH SYNOPSIS\n.B gpuvet\n"
      "[\\fICOMMAND\\fR] [\\fIOPTIONS\\fR]\n.br\n.B gpuvet \\-\\-version\n.SH DESCRIPTION\n{}\n.PP\n{}\n.SH COMMANDS\n",
      GPUVET_VERSION, roff(program.summary), roff(program.footer));
  for (const auto& command : program.commands) {
    page += fmt::format(".SS gpuvet {}\n{}.\n", command.name, roff(command.summary));
    for (const auto& option : command.options) {
      if (option.name == "--help") continue;
      const auto value = contains(option.value, "{") ? fmt::format("{}", fmt::join(choices_of(option), "|"))
                         : is_flag(option)           ? option.value.substr(option.value.find(':') + 1)
                                                     : "";
      page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}.{}\n", roff(option.name), roff(value), roff(option.summary),
                          option.usual.empty() ? "" : " Default: " + roff(option.usual));
    }
  }
  page += ".SH CHECKS\n";
  for (const auto& spec : checks::specs())
    page += fmt::format(".TP\n\\fB{}\\fR ({})\n{}.\n", spec.id, name_of(spec.level), roff(spec.summary));
  return page + ".SH SEE ALSO\nThe full manual is in share/doc/gpuvet, beside the program's folder.\n";
}

/// Where it offers nothing, bash completes a file's name.
std::string bash_completions(const CommandHelp& program) {
  std::string cases;
  std::string commands;
  for (const auto& command : program.commands) {
    commands += command.name + " ";
    std::vector<std::string> words;
    for (const auto& option : command.options) {
      const auto choices = choices_of(option);
      if (!is_flag(option)) {
        words.insert(words.end(), choices.begin(), choices.end());
        continue;
      }
      words.push_back(option.name);
      if (!option.value.empty())
        cases += fmt::format("    '{} {}') words='{}' ;;\n", command.name, option.name, fmt::join(choices, " "));
    }
    cases += fmt::format("    '{} '*) words='{}' ;;\n", command.name, fmt::join(words, " "));
  }
  return fmt::format(R"(_gpuvet() {{
  local command=${{COMP_WORDS[1]}} word=$2 before=$3 listed='' words=''
  [[ $command == -* ]] && command=run
  [[ $before == = ]] && before=${{COMP_WORDS[COMP_CWORD - 2]}}
  case "$command $before" in
{}  esac
  if ((COMP_CWORD == 1)); then
    [[ $word == -* ]] && words+=' --version' || words='{}'
  elif [[ $words == --* && $word != -* && $command != generate ]]; then
    words=''
  fi
  [[ $word == *,* ]] && listed=${{word%,*}},
  mapfile -t COMPREPLY < <(compgen -P "$listed" -W "$words" -- "${{word##*,}}")
}}
complete -o default -F _gpuvet gpuvet
)",
                     cases, commands);
}

std::string zsh_argument(const OptionHelp& option) {
  const auto choices = fmt::format("{}", fmt::join(choices_of(option), " "));
  const auto action = takes_checks(option) ? "_values -s , check " + choices
                      : !choices.empty()   ? "(" + choices + ")"
                      : takes_path(option) ? "_files"
                                           : " ";
  if (!is_flag(option)) return fmt::format("'*:{}:{}'", option.name, action);
  const auto summary = with_escapes(option.summary, {{'\'', "'\\''"}, {']', "\\]"}, {':', "\\:"}});
  return option.value.empty() ? fmt::format("'{}[{}]'", option.name, summary)
                              : fmt::format("'{}=[{}]:value:{}'", option.name, summary, action);
}

std::string zsh_completions(const CommandHelp& program) {
  std::string cases;
  std::string commands;
  for (const auto& command : program.commands) {
    commands += fmt::format("\n  '{}:{}'", command.name, with_escapes(command.summary, {{'\'', "'\\''"}}));
    cases += fmt::format("  {}) _arguments", command.name);
    for (const auto& option : command.options) cases += " \\\n    " + zsh_argument(option);
    cases += " ;;\n";
  }
  return fmt::format(R"(#compdef gpuvet
local command=run
local -a commands=({})
if [[ $words[2] != -* ]]; then
  (( CURRENT == 2 )) && {{ _describe command commands; return }}
  command=$words[2]
  shift words
  (( CURRENT-- ))
elif (( CURRENT == 2 )); then
  compadd -- --version
fi
case $command in
{}esac
)",
                     commands, cases);
}

}  // namespace

int generate_command(const std::string& kind, const CommandHelp& program) {
  const auto write = kind == "man" ? manual_page : kind == "bash" ? bash_completions : zsh_completions;
  return deliver(write(program), Verdict::pass, {});
}

}  // namespace gpuvet::cli
