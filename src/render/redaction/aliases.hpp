// The aliases that stand for hidden names. One name always gets the same alias, so a redacted report still shows which
// GPU, host or file a finding is about.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "model/node.hpp"

namespace gpuvet::redaction {

/// Whether this byte can be part of a word: a letter of any script, a digit, a dot, a hyphen or an underscore.
bool is_word_byte(char byte);

class Aliases {
 public:
  /// The aliases of its host name and serial numbers are hashed with a GPU's UUID. So a machine keeps them from run to
  /// run, and they cannot be guessed back.
  void learn(const Node& node);
  /// Returns its alias. With no salt, hosts are numbered.
  std::string learn_host(const std::string& host, const std::string& salt = "");

  /// The alias of a word that is a learnt name, with or without a domain.
  std::optional<std::string> of_word(const std::string& word) const;
  /// Replaces the learnt names inside a word, as in "6.1.0-name".
  std::string replace_inside(const std::string& word) const;
  /// Replaces the few learnt names that are more than one word.
  std::string replace_phrases(const std::string& text) const;

  /// "path-1", "path-2" and so on. A hash of a short name could be guessed back.
  std::string numbered(const std::string& kind, const std::string& secret);
  static std::string of_uuid(std::string_view uuid);
  bool is_alias(const std::string& word) const { return given_.contains(word); }

 private:
  void remember(const std::string& secret, const std::string& alias);

  /// Their keys are in lower case.
  std::map<std::string, std::string> hosts_, words_, phrases_;
  std::set<std::size_t, std::greater<>> phrase_lengths_;
  std::map<std::string, std::map<std::string, std::string>> numbered_;
  std::set<std::string> given_;
};

}  // namespace gpuvet::redaction
