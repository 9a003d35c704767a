// Judging texts as `gpuvet report` does. The files of tests/evidence are synthetic, and show one healthy machine.
#pragma once

#include "base/text.hpp"
#include "formats/evidence/merger.hpp"
#include "formats/evidence/splitter.hpp"
#include "os/files.hpp"
#include "verdict/judge.hpp"

namespace gpuvet::test {

inline const std::filesystem::path evidence_folder = GPUVET_SOURCE_DIR "/tests/evidence";

inline std::string evidence_file(const std::string& name) { return os::read_file(evidence_folder / name); }

/// Changes the last place where `old_text` stands.
inline std::string with_last(std::string text, std::string_view old_text, std::string_view new_text) {
  return text.replace(text.rfind(old_text), old_text.size(), new_text);
}

/// The files are named 0, 1 and so on. Throws InputError if nothing in one of them is known.
inline Report judge_texts(const std::vector<std::string_view>& texts) {
  std::vector<formats::FileEvidence> files;
  for (const auto text : texts) {
    formats::Splitter splitter(std::to_string(files.size()));
    splitter.add(text);
    if (files.emplace_back(splitter.finish()).hosts.empty()) throw InputError("nothing in it is known");
  }
  return verdict::judge(formats::merge_evidence(std::move(files)));
}

/// The codes of the findings that warn or fail.
inline std::vector<std::string> alarms_of(const Report& report) {
  std::vector<std::string> codes;
  for (const auto& finding : report.judgement.findings) {
    if (finding.needs_action()) codes.push_back(finding.code);
  }
  return codes;
}

}  // namespace gpuvet::test
