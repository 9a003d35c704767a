#include "model/result.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace gpuvet {

namespace {

std::string param_text(const std::string& name, const Param& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* bytes = std::get_if<std::int64_t>(&value); bytes != nullptr && name.ends_with("bytes")) {
    return byte_size(*bytes);
  }
  return std::visit([&](const auto& number) { return fmt::format("{} {}", name, number); }, value);
}

}  // namespace

std::string params_text(const Params& params) {
  std::string text;
  for (const auto& [key, param] : params) text += (text.empty() ? "" : ", ") + param_text(key, param);
  return text;
}

std::string Metric::title() const { return params.empty() ? name : name + ", " + params_text(params); }

const std::string& Metric::word(const std::string& param) const {
  static const std::string none;
  const auto found = params.find(param);
  const auto* text = found == params.end() ? nullptr : std::get_if<std::string>(&found->second);
  return text == nullptr ? none : *text;
}

double Telemetry::share(ClockEvent event) const {
  const auto found = clock_events.find(std::string(name_of(event)));
  return found == clock_events.end() ? 0 : found->second;
}

const Metric* Result::find(std::string_view name) const {
  const auto found = std::ranges::find(metrics, name, &Metric::name);
  return found == metrics.end() ? nullptr : &*found;
}

}  // namespace gpuvet
