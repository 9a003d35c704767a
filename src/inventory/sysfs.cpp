#include "inventory/sysfs.hpp"

#include <algorithm>
#include <cstdlib>
#include <system_error>

#include "base/text.hpp"
#include "os/files.hpp"

namespace gpuvet::inventory {

namespace {

constexpr std::int64_t largest_count = std::int64_t{1} << 61U;

Unknown garbled(const std::string& text) {
  return {Absence::not_supported, "the kernel says \"" + text.substr(0, 40) + "\""};
}

}  // namespace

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
  // A report holds no larger number. The kernel writes one for "no limit".
  if (end == text->c_str() || number < -largest_count || number > largest_count) return garbled(*text);
  return number;
}

Count read_count(const Path& file) { return parse_count(read_text(file)); }

Count read_counter(const Path& file) {
  const auto text = read_text(file);
  return text.known() && text->find_first_not_of("0123456789") != std::string::npos ? garbled(*text)
                                                                                    : parse_count(text);
}

Count read_kibibytes(const Path& file, std::string_view key) {
  const auto text = read_keyed(file, key);
  const auto number = parse_count(text);
  if (number.known() && (!text->ends_with(" kB") || *number < 0 || *number > largest_count / 1024))
    return garbled(*text);
  return number.map([](auto kib) { return 1024 * kib; });
}

Reading<std::vector<int>> read_ranges(const Path& file) {
  const auto text = read_text(file);
  if (!text.known()) return text.why();
  if (auto numbers = parse_ranges(*text)) return std::move(*numbers);
  return garbled(*text);
}

Text read_word(const Path& file, std::initializer_list<std::string_view> words) {
  auto text = read_text(file);
  if (!text.known()) return text;
  const auto given = lower(trim(text->substr(text->find(':') + 1)));
  const auto* word = std::ranges::find(words, given, lower);
  return word == words.end() ? Text(garbled(*text)) : std::string(*word);
}

Text read_name(const Path& file) {
  auto text = read_text(file);
  const auto is_printable = [](unsigned char letter) { return std::isprint(letter) != 0; };
  return text.known() && !std::ranges::all_of(*text, is_printable) ? garbled(*text) : text;
}

bool present(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::string pci_function_at(const Path& link) {
  auto device = resolved(link);
  if (device.filename().string().starts_with("virtio")) device = device.parent_path();
  const std::string name = device.filename();
  return std::ranges::count(name, ':') == 2 && name.size() >= 12 && name[name.size() - 2] == '.' ? name : "";
}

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
