#include "formats/evidence/tools/json_reader.hpp"

namespace gpuvet::formats {
namespace {

constexpr std::size_t max_pasted_json_bytes = 64U << 20U;

/// A report of gpuvet's own, in a paste with other output.
class PastedReportReader : public JsonReader {
 public:
  using JsonReader::JsonReader;

  void read_json(std::string_view json) override { output.run_json = json; }
};

}  // namespace

void JsonReader::read_first_line(const Match& match) {
  if (!match.whole().starts_with('{')) append("{");
  append(std::string(match.whole()).append(match.after()));
}

bool JsonReader::read_next_line(const Match&) {
  if (depth_ == 0) return false;
  append(cursor().text);
  return true;
}

void JsonReader::append(std::string_view text) {
  bool is_in_string = false;
  std::size_t end = 0;
  while (end < text.size()) {
    const char byte = text[end++];
    if (is_in_string && byte == '\\') ++end;
    if (byte == '"') is_in_string = !is_in_string;
    if (!is_in_string && byte == '{') ++depth_;
    if (!is_in_string && byte == '}' && --depth_ == 0) break;
  }
  json_.append(text.substr(0, end)).append("\n");
  if (json_.size() > max_pasted_json_bytes) throw InputError("one JSON document in it has more than 64 MiB");
}

void JsonReader::finish() {
  if (depth_ > 0) return mark_incomplete("its JSON is cut short");
  try {
    read_json(json_);
  } catch (const InputError& error) {
    mark_incomplete(error.what());
  }
}

Format pasted_report_format() {
  return json_format<PastedReportReader>("a gpuvet report", R"re("schema": ?1,(?:\s*$| ?"(?:verdict|kind)"))re",
                                         R"(  "schema": 1,)");
}

}  // namespace gpuvet::formats
