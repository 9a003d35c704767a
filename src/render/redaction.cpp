#include "render/redaction.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/codec.hpp"
#include "base/text.hpp"

namespace gpuvet {
namespace {

constexpr std::string_view word_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";

/// FNV-1a, which stays the same from release to release.
std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return hash >> 16U;
}

bool starts_with_uuid(std::string_view text) {
  constexpr std::string_view shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  return std::ranges::equal(shape, text.substr(0, shape.size()), [](char mark, unsigned char letter) {
    return mark == '-' ? letter == '-' : std::isxdigit(letter) != 0;
  });
}

/// Their text is the rules' own vocabulary, which a host's name may happen to equal.
bool is_vocabulary(std::string_view field) {
  static const std::vector<std::string> fields{"action",    "architecture", "check", "checks",         "code",
                                               "container", "driver",       "kind",  "metric",         "name",
                                               "operation", "required",     "state", "subject",        "title",
                                               "days",      "pci_id",       "unit",  "virtualization", "x_name"};
  return contains(fields, field);
}

template <class T>
void redact(T& value, const Redaction& redaction) {
  if constexpr (std::is_same_v<T, std::string>) {
    value = redaction.apply(value);
  } else if constexpr (Record<T>) {
    for_each_field(value, [&](std::string_view name, auto& member) {
      if (!is_vocabulary(name)) redact(member, redaction);
    });
  } else if constexpr (is_a<T, Reading>) {
    if (!value.known()) return;
    auto inner = *value;
    redact(inner, redaction);
    value = std::move(inner);
  } else if constexpr (is_a<T, std::optional>) {
    if (value) redact(*value, redaction);
  } else if constexpr (is_a<T, std::vector>) {
    for (auto& item : value) redact(item, redaction);
  } else if constexpr (is_a<T, std::map>) {
    for (auto& [key, item] : value) {
      if (!is_vocabulary(key)) redact(item, redaction);
    }
  } else if constexpr (is_a<T, std::variant>) {
    std::visit([&](auto& item) { redact(item, redaction); }, value);
  }
}

}  // namespace

void Redaction::remember(const std::string& secret, const std::string& alias) {
  if (!secret.empty())
    (secret.find_first_not_of(word_letters) == std::string::npos ? words_ : phrases_).emplace(lower(secret), alias);
}

void Redaction::learn_host(const std::string& host, const std::string& salt) {
  if (words_.contains(lower(host)) || phrases_.contains(lower(host))) return;
  const auto alias =
      salt.empty() ? fmt::format("host-{}", ++hosts_) : fmt::format("host-{:08x}", stable_hash(host + salt) >> 16U);
  remember(host, alias);
  // Of an address, the first part is no name.
  if (host.find_first_not_of("0123456789.") != std::string::npos) remember(host.substr(0, host.find('.')), alias);
}

void Redaction::learn(const Node& node) {
  std::string salt;
  for (const auto& gpu : node.gpus) salt = std::max(salt, gpu.uuid.value_or(""));
  learn_host(node.hostname.value_or(""), salt);
  const auto serial = [&](const std::string& number, const std::string& own_salt) {
    // Some cards give "0".
    if (number.size() >= 4)
      remember(number, own_salt.empty() ? fmt::format("serial-{}", words_.size())
                                        : fmt::format("serial-{:012x}", stable_hash(number + own_salt)));
  };
  for (const auto& gpu : node.gpus) {
    serial(gpu.board.serial.value_or(""), gpu.uuid.value_or(salt));
    if (const auto uuid = gpu.uuid.value_or(""); word_alias(uuid) == uuid)
      remember(uuid, fmt::format("GPU-{:012x}", stable_hash(uuid)));
  }
  for (const auto& unit : node.units.value_or({})) serial(unit.serial, salt);
}

std::string Redaction::word_alias(const std::string& word) const {
  for (const auto& form : {word, word.substr(0, word.find_last_not_of('.') + 1), word.substr(0, word.find('.'))}) {
    if (const auto found = words_.find(lower(form)); found != words_.end())
      return found->second + (word.ends_with('.') ? "." : "");
  }
  auto alias = word;
  for (std::size_t at = 0; at + 36 <= alias.size(); ++at) {
    if (!starts_with_uuid(std::string_view(alias).substr(at))) continue;
    alias.replace(at, 36, fmt::format("00000000-0000-0000-0000-{:012x}", stable_hash(lower(alias.substr(at, 36)))));
    at += 35;
  }
  if (alias != word) return alias;
  // A name within a word, as in "5.15.0-name". A short or numeric one would match by chance.
  constexpr std::size_t longest_word = 256;
  const auto parts = [&](std::size_t at) { return at >= word.size() || contains("._-", word.substr(at, 1)); };
  for (std::size_t start = 0; start < word.size() && word.size() <= longest_word; ++start) {
    for (auto end = word.size(); (start == 0 || parts(start - 1)) && end >= start + 4; --end) {
      const auto found = parts(end) ? words_.find(lower(word.substr(start, end - start))) : words_.end();
      if (found != words_.end() && (end - start > 8 || std::isalpha(static_cast<unsigned char>(word[start])) != 0))
        return word.substr(0, start) + found->second + word_alias(word.substr(end));
    }
  }
  return alias;
}

std::string Redaction::apply(const std::string& text) const {
  std::string result;
  const auto plain = lower(text);
  for (std::size_t at = 0; at < text.size();) {
    // In this order the longest comes first.
    const auto phrase = std::ranges::find_if(
        phrases_, [&](const auto& entry) { return plain.compare(at, entry.first.size(), entry.first) == 0; });
    const auto length =
        phrase != phrases_.end()
            ? phrase->first.size()
            : std::max<std::size_t>(1, std::min(text.find_first_not_of(word_letters, at), text.size()) - at);
    result += phrase != phrases_.end() ? phrase->second : word_alias(text.substr(at, length));
    at += length;
  }
  return result;
}

Comparison Redaction::apply(Comparison comparison) const {
  redact(comparison, *this);
  return comparison;
}

Report Redaction::apply(Report report) const {
  redact(report, *this);
  return report;
}

Redaction redaction_for(const Report& report) {
  Redaction redaction;
  redaction.learn(report.node);
  for (const auto& part : report.past ? report.past->parts : std::vector<PartPast>{}) {
    for (const auto& episode : part.episodes) redaction.learn_host(episode.host, "");
  }
  return redaction;
}

Report redacted(const Report& report) { return redaction_for(report).apply(report); }

ClusterReport redacted(ClusterReport report) {
  Redaction redaction;
  for (const auto& node : report.nodes) redaction.learn_host(node.host, "");
  for (const auto& rank : report.lost) redaction.learn_host(rank.host, "");
  redact(report, redaction);
  return report;
}

}  // namespace gpuvet
