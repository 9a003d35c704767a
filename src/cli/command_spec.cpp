#include "cli/command_spec.hpp"

#include <fmt/format.h>

#include <charconv>

#include "base/text.hpp"

namespace gpuvet::cli {
namespace {

std::int64_t parse_whole_number(const std::string& given, const std::string& flag, std::int64_t least,
                                std::int64_t most) {
  const auto digits = trim(given);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end() || number < least || number > most)
    throw InputError(fmt::format("{}: \"{}\" is not a whole number from {} to {}", flag, given, least, most));
  return number;
}

}  // namespace

OptionSpec& OptionSpec::required() {
  is_required = true;
  return *this;
}

OptionSpec& OptionSpec::existing_folder() {
  is_existing_folder = true;
  return *this;
}

OptionSpec& OptionSpec::paths(const std::string& kind) {
  value_name = kind;
  splits_at_commas = false;
  return *this;
}

OptionSpec& OptionSpec::excludes(const std::string& flag) {
  excluded = flag;
  return *this;
}

CommandSpec::CommandSpec(std::string name, std::string summary, std::function<int()> run)
    : name(std::move(name)), summary(std::move(summary)), run(std::move(run)) {}

OptionSpec& CommandSpec::append(OptionSpec option) {
  if (option.is_flag()) option.group = group_;
  return options.emplace_back(std::move(option));
}

OptionSpec& CommandSpec::add(const std::string& name, bool& value, const std::string& help) {
  return append({.name = name, .help = help, .target = &value});
}

OptionSpec& CommandSpec::add(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  auto& option = append({.name = name, .help = help, .target = &values});
  if (option.is_flag()) option.value_name = "LIST";
  option.splits_at_commas = option.is_flag();
  return option;
}

OptionSpec& CommandSpec::add(const std::string& name, OptionSpec::Store store, const std::string& value_name,
                             const std::string& help) {
  return append({.name = name, .help = help, .target = std::move(store), .value_name = value_name});
}

OptionSpec& CommandSpec::add(const std::string& name, std::string& value, const std::string& value_name,
                             const std::string& help) {
  auto& option = add(name, [&value](const std::string& given) { value = given; }, value_name, help);
  option.default_value = value;
  return option;
}

OptionSpec& CommandSpec::add(const std::string& name, std::optional<std::string>& value, const std::string& value_name,
                             const std::string& help) {
  return add(name, [&value](const std::string& given) { value = given; }, value_name, help);
}

OptionSpec& CommandSpec::add_choice(const std::string& name, std::string& value, std::vector<std::string> choices,
                                    const std::string& help) {
  auto& option = add(name, value, "", help);
  option.choices = std::move(choices);
  return option;
}

OptionSpec& CommandSpec::add_number(const std::string& name, int& value, int least, int most, const std::string& help) {
  const auto store = [&value, name, least, most](const std::string& given) {
    value = static_cast<int>(parse_whole_number(given, name, least, most));
  };
  auto& option = add(name, store, "N", help);
  if (value >= least && value <= most) option.default_value = std::to_string(value);
  return option;
}

OptionSpec& CommandSpec::add_number(const std::string& name, std::optional<std::int64_t>& value, std::int64_t least,
                                    std::int64_t most, const std::string& help) {
  const auto store = [&value, name, least, most](const std::string& given) {
    value = parse_whole_number(given, name, least, most);
  };
  return add(name, store, "N", help);
}

}  // namespace gpuvet::cli
