#!/bin/sh
# Writes the words that --redact may show as a C++ file: those of gpuvet's own messages, and those of other tools.
#   vocabulary.sh SOURCE_FOLDER OUTPUT
set -eu
export LC_ALL=C

words() {
  {
    grep -rhv --include='*pp' --include='*.cu' -e '^ *//' -e '^#include' "$1" | grep -oE '"([^"\\]|\\.)*"' | sed 's/\\./ /g'
    # The names of enumerators and fields are printed too.
    grep -hv '^ *//' "$1"/model/*.hpp "$1"/base/*.hpp
    grep -v '^#' "$1/render/redaction/tool_words.txt"
  } | tr '[:upper:]' '[:lower:]' | grep -oE '[a-z0-9]+([._-][a-z0-9]+)*' |
    # A name with a digit may be a host of a sample line. Any other counts as a whole and in its parts.
    grep -v '[0-9]' | sed 'p; y/._-/\n\n\n/' | sort -u
}

{
  echo '#include "render/redaction/vocabulary.hpp"'
  echo 'std::vector<std::string_view> gpuvet::redaction::vocabulary_lines() { return {'
  words "$1" | xargs -n 200 | sed 's/.*/"&",/'
  echo '}; }'
} >"$2.new"
# An unchanged file is not compiled again.
if cmp -s "$2.new" "$2"; then rm "$2.new"; else mv "$2.new" "$2"; fi
