#include "inventory/sysfs.hpp"

#include <cstdlib>
#include <system_error>

#include "base/text.hpp"
#include "os/files.hpp"

namespace gpuvet::inventory {

Text read_bytes(const Path& file) {
  try {
    return os::read_file(file);
  } catch (const std::system_error& error) {
    const auto name = file.filename().string();
    if (error.code() == std::errc::no_such_file_or_directory) return Unknown{Absence::not_supported, "no file " + name};
    if (error.code() == std::errc::permission_denied || error.code() == std::errc::operation_not_permitted) {
      return Unknown{Absence::no_permission, "reading " + name + " needs root"};
    }
    return Unknown{Absence::error, name + ": " + error.code().message()};
  }
}

Text read_text(const Path& file) {
  auto text = read_bytes(file).map([](const std::string& bytes) { return std::string(trim(bytes)); });
  if (text.known() && text->empty()) return Unknown{Absence::not_supported, file.filename().string() + " is empty"};
  return text;
}

Path resolved(const Path& link) {
  std::error_code ignored;
  return std::filesystem::canonical(link, ignored);
}

Count parse_count(const Text& text) {
  if (!text.known()) return text.why();
  char* end = nullptr;
  const std::int64_t number = std::strtoll(text->c_str(), &end, text->starts_with("0x") ? 16 : 10);
  if (end == text->c_str()) return Unknown{Absence::not_supported, "the kernel says \"" + *text + "\""};
  return number;
}

Count read_count(const Path& file) { return parse_count(read_text(file)); }

Text read_keyed(const Path& file, std::string_view key) {
  auto text = read_text(file);
  if (!text.known()) return text;
  for (auto line : split(*text, '\n')) {
    if (!line.starts_with(key)) continue;
    std::erase(line, '"');
    return std::string(trim(line.substr(key.size())));
  }
  return Unknown{Absence::not_supported, file.filename().string() + " has no " + std::string(key)};
}

}  // namespace gpuvet::inventory
