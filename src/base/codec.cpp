#include "base/codec.hpp"

#include <fmt/format.h>

namespace gpuvet {

namespace {

/// The parser's callback could do this, but it slows the parser.
void limit_depth(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') quoted = !quoted;
    if (letter == '\\') ++at;
    if (!quoted && (letter == '}' || letter == ']')) --depth;
    if (!quoted && (letter == '{' || letter == '[') && ++depth > max_json_depth)
      throw InputError(fmt::format("it nests deeper than {} levels", max_json_depth));
  }
}

}  // namespace

Json parse_tree(std::string_view text) {
  limit_depth(text);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw InputError(fmt::format("it is not valid JSON in UTF-8: {}", what.substr(what.find("] ") + 2, 200)));
  }
}

std::string valid_utf8(std::string_view text) { return Json::parse(dump(Json(text), -1)).get<std::string>(); }

}  // namespace gpuvet
