#include "render/redaction/scrubber.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "render/redaction/vocabulary.hpp"

namespace gpuvet::redaction {
namespace {

const std::string uuid_phrase =
    R"((?P<prefix>(?i:GPU|MIG)-)?(?P<uuid>[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}))";
const Pattern uuids{uuid_phrase};

// What must be judged as a whole, because each of its words could pass. `lead` is context, and stays.
const Pattern phrases{
    uuid_phrase +
    // MAC addresses and full IPv6 addresses, GUIDs, and short IPv6 addresses.
    R"(|\b(?P<address>[[:xdigit:]]{1,4}(?::{1,2}[[:xdigit:]]{1,4}){5,}(?:\.\d+)*|[[:xdigit:]]{4}(?::[[:xdigit:]]{4}){3})"
    R"(|[[:xdigit:]]{1,4}(?::[[:xdigit:]]{1,4})*::[[:xdigit:]]{1,4}(?::[[:xdigit:]]{1,4})*(?:\.\d+)*)\b)"
    // PCI addresses and times.
    R"(|\b(?P<keep>(?:(?:pci)?[[:xdigit:]]{4,8}:[[:xdigit:]]{2}(?::[[:xdigit:]]{2}(?:\.\d)?)?)"
    R"(|[[:xdigit:]]{2}:[[:xdigit:]]{2}\.\d|\d{4}-\d\d-\d\dT\d\d:\d\d(?::\d\d)?Z?))\b)"
    R"(|(?P<lead>(?i:serial(?:[ _]?number)? *[:=]|\bSN:) *)(?P<serial>[\w-]{4,}))"
    R"(|(?P<lead>\b(?i:user(?:name)?=))(?P<name>[\w.-]+)|(?P<name>[\w.+-]+@[\w.-]*\w))"
    // Slurm's host lists.
    R"(|(?P<hosts>[A-Za-z][\w.-]*\[\d+[-,][\d,-]*\][\w-]*))"
    R"(|(?P<lead>^|[\s"'`(\[<=,:])(?P<path>(?:~\w*|\.\.?|[a-z][\w.-]*/[\w.-]+)?/[^\s"'`,:;()\[\]<>]*[\w/]))"};

// Their files are named by software, and not by users. Each word of such a path is still checked.
const Pattern system_path{R"(^/(dev|proc|sys|usr|lib|lib64|etc|var/log)/|^/[^/]*/?$)"};

/// Replaces each match of the pattern with on_match(match), and the text around them with on_rest(text).
std::string rewrite(std::string_view text, const Pattern& pattern, const auto& on_match, const auto& on_rest) {
  std::string result;
  while (const auto match = pattern.search(text)) {
    result += on_rest(match.before());
    result += on_match(match);
    text = match.after();
  }
  return result + on_rest(text);
}

/// Replaces each word with on_word(word). Punctuation at its ends is no part of it.
std::string rewrite_words(std::string_view text, const auto& on_word) {
  std::string result;
  while (!text.empty()) {
    const auto run = text.substr(0, std::ranges::find_if_not(text, is_word_byte) - text.begin());
    const auto first = run.find_first_not_of("._-");
    if (first == std::string_view::npos) {
      result += text.substr(0, run.size() + 1);
      text.remove_prefix(std::min(text.size(), run.size() + 1));
      continue;
    }
    const auto end = run.find_last_not_of("._-") + 1;
    result += run.substr(0, first);
    result += on_word(std::string(run.substr(first, end - first)));
    text.remove_prefix(end);
  }
  return result;
}

std::string uuid_alias(const Match& match) { return match.text("prefix") + Aliases::of_uuid(match["uuid"]); }

}  // namespace

void Scrubber::allow_words_of(const std::string& text) {
  rewrite_words(text, [&](const std::string& word) {
    allowed_.insert(word);
    return "";
  });
}

std::string Scrubber::harmless_text(const std::string& text) const {
  const auto alias_of = [&](const std::string& word) {
    return aliases.of_word(word).value_or(aliases.replace_inside(word));
  };
  return rewrite(aliases.replace_phrases(text), uuids, uuid_alias,
                 [&](std::string_view rest) { return rewrite_words(rest, alias_of); });
}

std::string Scrubber::free_text(const std::string& text) {
  const auto [place, is_new] = done_.try_emplace(text);
  if (is_new) {
    place->second = rewrite(
        aliases.replace_phrases(text), phrases, [&](const Match& phrase) { return phrase_alias(phrase); },
        [&](std::string_view rest) { return words_of(rest); });
  }
  return place->second;
}

std::string Scrubber::file_name(const std::string& name) {
  const auto alias = free_text(name);
  return aliases.is_alias(alias) && !aliases.of_word(name) ? alias : aliases.numbered("file", name);
}

std::string Scrubber::phrase_alias(const Match& phrase) {
  if (phrase.has("uuid")) return uuid_alias(phrase);
  if (phrase.has("keep")) return phrase.text("keep");
  if (phrase.has("path")) return phrase.text("lead") + path_alias(phrase.text("path"));
  for (const std::string kind : {"address", "serial", "hosts"}) {
    if (!phrase.has(kind)) continue;
    const auto learnt = aliases.of_word(phrase.text(kind));
    return phrase.text("lead") + (learnt ? *learnt : aliases.numbered(kind, phrase.text(kind)));
  }
  return phrase.text("lead") + aliases.numbered("redacted", phrase.text("name"));
}

std::string Scrubber::path_alias(const std::string& path) {
  return system_path.found_in(path) ? words_of(path) : aliases.numbered("path", path);
}

std::string Scrubber::words_of(std::string_view text) {
  return rewrite_words(text, [&](const std::string& word) { return word_alias(word); });
}

std::string Scrubber::word_alias(const std::string& word) {
  if (auto learnt = aliases.of_word(word)) return std::move(*learnt);
  if (aliases.is_alias(word)) return word;
  const bool is_harmless = allowed_.contains(word) || is_public_word(word);
  return is_harmless && aliases.replace_inside(word) == word ? word : aliases.numbered("redacted", word);
}

}  // namespace gpuvet::redaction
