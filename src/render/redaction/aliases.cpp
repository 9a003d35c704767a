#include "render/redaction/aliases.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/pattern.hpp"
#include "base/text.hpp"

namespace gpuvet::redaction {
namespace {

const Pattern whole_uuid{R"(^\w{3}-[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$)"};
// A host with such a name gives nothing away, and replacing the word would garble every message.
const Pattern generic_name{R"((?i)^(gpu|node|host|machine|server|localhost|unknown|[a-z]|\d{1,3})$)"};

/// FNV-1a, which stays the same from release to release.
std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return hash >> 16U;
}

}  // namespace

bool is_word_byte(char byte) {
  const auto value = static_cast<unsigned char>(byte);
  return value >= 0x80 || std::isalnum(value) != 0 || byte == '.' || byte == '-' || byte == '_';
}

void Aliases::remember(const std::string& secret, const std::string& alias) {
  given_.insert(alias);
  if (secret.empty() || generic_name.found_in(secret)) return;
  if (std::ranges::all_of(secret, is_word_byte)) {
    words_.emplace(lower(secret), alias);
  } else {
    phrases_.emplace(lower(secret), alias);
    phrase_lengths_.insert(secret.size());
  }
}

std::string Aliases::learn_host(const std::string& host, const std::string& salt) {
  if (host.empty()) return host;
  if (const auto known = hosts_.find(lower(host)); known != hosts_.end()) return known->second;
  auto alias =
      salt.empty() ? numbered("host", lower(host)) : fmt::format("host-{:08x}", stable_hash(host + salt) >> 16U);
  std::vector<std::string> forms{host};
  // The first part of an IP address is no name.
  if (host.find_first_not_of("0123456789.") != std::string::npos) forms.push_back(host.substr(0, host.find('.')));
  for (const auto& form : forms) {
    hosts_.emplace(lower(form), alias);
    remember(form, alias);
  }
  return alias;
}

void Aliases::learn(const Node& node) {
  std::string salt;
  for (const auto& gpu : node.gpus) salt = std::max(salt, gpu.uuid.value_or(""));
  learn_host(node.hostname.value_or(""), salt);
  const auto learn_serial = [&](const std::string& number, const std::string& own_salt) {
    if (number.size() < 4) return;  // some cards give "0"
    remember(number, own_salt.empty() ? numbered("serial", number)
                                      : fmt::format("serial-{:012x}", stable_hash(number + own_salt)));
  };
  for (const auto& gpu : node.gpus) {
    learn_serial(gpu.board.serial.value_or(""), gpu.uuid.value_or(salt));
    if (gpu.uuid.known() && !whole_uuid.found_in(*gpu.uuid))
      remember(*gpu.uuid, fmt::format("GPU-{:012x}", stable_hash(*gpu.uuid)));
  }
  learn_serial(node.host.serial.value_or(""), salt);
  for (const auto& unit : node.units.value_or({})) learn_serial(unit.serial, salt);
}

std::optional<std::string> Aliases::of_word(const std::string& word) const {
  for (const auto& form : {word, word.substr(0, word.find('.'))}) {
    if (const auto found = words_.find(lower(form)); found != words_.end()) return found->second;
  }
  return std::nullopt;
}

std::string Aliases::replace_inside(const std::string& word) const {
  constexpr std::size_t longest_word = 256;
  const auto is_boundary = [&](std::size_t at) { return at >= word.size() || contains("._-", word.substr(at, 1)); };
  for (std::size_t start = 0; start < word.size() && word.size() <= longest_word; ++start) {
    if (start > 0 && !is_boundary(start - 1)) continue;
    const bool starts_with_letter = std::isalpha(static_cast<unsigned char>(word[start])) != 0;
    // A short or numeric name would match by chance.
    const std::size_t shortest = starts_with_letter ? 4 : 9;
    for (auto end = word.size(); end >= start + shortest; --end) {
      const auto found = is_boundary(end) ? words_.find(lower(word.substr(start, end - start))) : words_.end();
      if (found != words_.end()) return word.substr(0, start) + found->second + replace_inside(word.substr(end));
    }
  }
  return word;
}

std::string Aliases::replace_phrases(const std::string& text) const {
  if (phrases_.empty()) return text;
  const auto plain = lower(text);
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    auto found = phrases_.end();
    for (auto length = phrase_lengths_.begin(); length != phrase_lengths_.end() && found == phrases_.end(); ++length)
      found = phrases_.find(plain.substr(at, *length));
    if (found == phrases_.end()) {
      result += text[at++];
    } else {
      result += found->second;
      at += found->first.size();
    }
  }
  return result;
}

std::string Aliases::numbered(const std::string& kind, const std::string& secret) {
  auto& known = numbered_[kind];
  const auto& alias = known.try_emplace(secret, fmt::format("{}-{}", kind, known.size() + 1)).first->second;
  given_.insert(alias);
  return alias;
}

std::string Aliases::of_uuid(std::string_view uuid) {
  return fmt::format("00000000-0000-0000-0000-{:012x}", stable_hash(lower(uuid)));
}

}  // namespace gpuvet::redaction
