// What each message that can be the cause of a failure means, and what to do about it.
#pragma once

#include <string_view>

#include "model/job_evidence.hpp"

namespace gpuvet::verdict {

/// When several messages are about equally old, the stronger one is the cause. From the weakest:
enum class Strength {
  /// Any exception. It may be a wrapper that gpuvet does not know.
  exception,
  /// A fatal signal that the launcher did not send.
  signal,
  /// An error that another error often brings about.
  secondary,
  /// A specific error with more than one possible cause.
  ambiguous,
  /// A specific error with one known cause.
  definite,
  hardware
};

struct MessageMeaning {
  JobEventKind kind;
  Strength strength;
  JobCause cause;
  /// `happened` follows a subject such as "Rank 5 on node7".
  std::string_view title, happened, action = {}, command = {};
};

/// Null for an echo, and for the messages that have rules of their own, such as an exit.
const MessageMeaning* meaning_of(JobEventKind kind);

}  // namespace gpuvet::verdict
