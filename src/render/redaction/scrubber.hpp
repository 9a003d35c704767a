// Redacts one piece of text, word by word.
#pragma once

#include <set>
#include <string>
#include <unordered_map>

#include "base/pattern.hpp"
#include "render/redaction/aliases.hpp"

namespace gpuvet::redaction {

class Scrubber {
 public:
  Aliases aliases;

  /// Lets the words of a harmless field, such as a firmware version, stand in free text too.
  void allow_words_of(const std::string& text);

  /// Keeps only what is known to be harmless. So it also hides names that gpuvet has never seen.
  std::string free_text(const std::string& text);
  /// Replaces only UUIDs and learnt names.
  std::string harmless_text(const std::string& text) const;
  /// Replaces all of it, with the alias that it has in free text if it has one there.
  std::string file_name(const std::string& name);

 private:
  std::string phrase_alias(const Match& phrase);
  std::string path_alias(const std::string& path);
  std::string words_of(std::string_view text);
  std::string word_alias(const std::string& word);

  std::set<std::string> allowed_;
  /// Reports repeat their texts for each GPU.
  std::unordered_map<std::string, std::string> done_;
};

}  // namespace gpuvet::redaction
