#include "base/codec.hpp"

#include <fmt/format.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>
#include <cmath>

namespace gpuvet {
namespace {

/// Writes a double in the fewest digits that read back as the same number, and always so that it looks like a double.
template <class Writer>
struct ExactWriter : Writer {
  using Writer::Writer;

  bool Double(double number) {  // NOLINT(bugprone-derived-method-shadowing-base-method): it is called as a template
    if (!std::isfinite(number)) return Writer::Null();
    auto digits = fmt::format("{}", number);
    if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
    return Writer::RawValue(digits.data(), digits.size(), rapidjson::kNumberType);
  }
};

bool is_beyond_printable_ascii(unsigned char byte) { return byte >= 0x7f; }

/// JSON lets DEL and the C1 controls stand in a string as they are, but a terminal obeys them: U+009B starts an escape
/// sequence. In UTF-8, a C1 control is the byte 0xC2 and then its own number.
std::string with_c1_controls_escaped(std::string_view utf8) {
  std::string escaped;
  for (std::size_t at = 0; at < utf8.size(); ++at) {
    const bool is_c1 = utf8[at] == '\xc2' && static_cast<unsigned char>(utf8[at + 1]) < 0xa0;
    if (is_c1) ++at;
    if (is_c1 || utf8[at] == '\x7f') {
      escaped += fmt::format("\\u{:04x}", static_cast<unsigned char>(utf8[at]));
    } else {
      escaped += utf8[at];
    }
  }
  return escaped;
}

}  // namespace

rapidjson::CrtAllocator& json_allocator() {
  static rapidjson::CrtAllocator allocator;
  return allocator;
}

Json json_string(std::string_view text) {
  return {text.empty() ? "" : text.data(), static_cast<rapidjson::SizeType>(text.size()), json_allocator()};
}

void append_member(Json& object, std::string_view name, Json value) {
  object.AddMember(json_string(name), std::move(value), json_allocator());
}

void set_member(Json& object, std::string_view name, Json value) {
  const auto found = object.FindMember(json_string(name));
  if (found == object.MemberEnd()) return append_member(object, name, std::move(value));
  found->value = std::move(value);
}

void append_item(Json& array, Json value) { array.PushBack(std::move(value), json_allocator()); }

Json object_with(std::string_view name, Json value) {
  Json object(rapidjson::kObjectType);
  append_member(object, name, std::move(value));
  return object;
}

std::string dump(const Json& json, int indent) {
  rapidjson::StringBuffer buffer;
  if (indent < 0) {
    ExactWriter<rapidjson::Writer<rapidjson::StringBuffer>> writer(buffer);
    json.Accept(writer);
  } else {
    ExactWriter<rapidjson::PrettyWriter<rapidjson::StringBuffer>> writer(buffer);
    writer.SetIndent(' ', indent);
    json.Accept(writer);
  }
  const std::string_view text(buffer.GetString(), buffer.GetSize());
  if (std::ranges::none_of(text, is_beyond_printable_ascii)) return std::string(text);
  return with_c1_controls_escaped(valid_utf8(text));
}

std::string valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    rapidjson::MemoryStream stream(text.data(), text.size());
    unsigned character = 0;
    const bool is_valid = rapidjson::UTF8<>::Decode(stream, &character);
    const std::size_t length = is_valid ? stream.Tell() : 1;
    valid += is_valid ? text.substr(0, length) : "\ufffd";
    text.remove_prefix(length);
  }
  return valid;
}

}  // namespace gpuvet
