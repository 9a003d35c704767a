// How --redact treats each text field of a result. A field that fields.cpp does not list is free text, which is safe.
#pragma once

#include <string_view>

namespace gpuvet::redaction {

enum class Treatment {
  /// Only public words stay (vocabulary.hpp). Every other word, path and address gets an alias.
  free_text,
  /// Describes a model of hardware or a release of software. Only host names, serial numbers and UUIDs are replaced.
  harmless,
  /// One of gpuvet's own identifiers. It stays even if a host has the same name, because the rules depend on it.
  identifier,
  /// These are replaced whole, even if they are public words. A host's name is then replaced in all other text too.
  host,
  file,
  secret
};

/// `parent` is the name of the field that holds the record, such as "board" for the field "vbios".
Treatment treatment_of(std::string_view parent, std::string_view field);

}  // namespace gpuvet::redaction
