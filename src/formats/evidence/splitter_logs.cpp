// The Splitter's handling of kernel logs and syslogs, and of the lines that look like a fault.
#include "base/text.hpp"
#include "formats/evidence/splitter.hpp"

namespace gpuvet::formats {
namespace {

// A quiet line only tells its host and how far the log goes, and reading that is the slowest step of all. So in a long
// log it is done for one line in `quiet_line_interval`, and for the last one before anything else.
constexpr std::int64_t quiet_lines_read_in_full = 1000, quiet_line_interval = 256;
constexpr std::size_t longest_quoted_line = 300;

}  // namespace

Splitter::Stream& Splitter::owner_of_log_line(Stream& stream, const LogPrefix& prefix) {
  // A bug report's logs are its own host's, whatever that was called then.
  const bool may_name_a_host = &stream == unnamed_ && !stream.bug_report;
  if (!may_name_a_host) return stream;
  if (!prefix.host.empty() && !prefix.host.starts_with("localhost")) return stream_of(prefix.host);
  // The lines of programs, and the later lines of a message, are of the log that they stand in.
  const bool follows_a_log_line = last_log_owner_ != nullptr && last_log_line_ + 1 >= cursor_.source.line;
  const bool has_no_time = !prefix.date && !prefix.since_boot;
  if (last_log_owner_ != nullptr && (prefix.from_program || (follows_a_log_line && has_no_time)))
    return *last_log_owner_;
  return stream;
}

SavedLog& Splitter::log_of_line(Stream& owner, const LogPrefix& prefix, std::string_view line) {
  // The later lines of a message are indented, and `dmesg -H` gives most lines a relative time.
  const bool is_continuation =
      last_log_line_ + 1 == cursor_.source.line && (line.starts_with(' ') || contains(line.substr(0, 8), "+"));
  owner.logs.has_kernel_lines |= !prefix.from_program;
  last_log_owner_ = &owner;
  last_log_line_ = cursor_.source.line;
  return owner.logs.log_for(prefix, is_continuation);
}

bool Splitter::read_kernel_message(Stream& stream, std::string_view line) {
  auto message = stream.kernel_messages.parse(line);
  if (!message) return false;
  const auto prefix = parse_log_prefix(message->prefix);
  // A program that quotes a message may be wrong about it, or quote an old one.
  if (prefix.from_program) return false;
  // /proc/version has the same words as the first line of a boot.
  const bool has_no_time = !prefix.date && !prefix.since_boot;
  if (message->kind == KernelMessage::Kind::boot && has_no_time) return false;
  settle_quiet_log_line();
  log_of_line(owner_of_log_line(stream, prefix), prefix, line).add(*std::move(message), cursor_.source);
  return true;
}

void Splitter::add_unread(Stream& stream, std::string_view line) {
  UnreadLine unread{cursor_.source, valid_utf8(trim(line).substr(0, longest_quoted_line))};
  // In a log it may be too old to matter, which is only known at the end.
  if (const auto prefix = prefix_of_log_line(line)) {
    settle_quiet_log_line();
    return log_of_line(owner_of_log_line(stream, *prefix), *prefix, line).add(std::move(unread));
  }
  ++stream.unread.unread_count;
  if (stream.unread.unread.size() < max_quoted_lines) stream.unread.unread.push_back(std::move(unread));
}

bool Splitter::read_quiet_log_line(Stream& stream, std::string_view line) {
  if (!is_log_line(line)) return false;
  const bool starts_a_log = stream.logs.logs.empty() && &stream != unnamed_;
  quiet_line_ = line;
  quiet_stream_ = &stream;
  ++quiet_lines_;
  if (quiet_lines_ <= quiet_lines_read_in_full || quiet_lines_ % quiet_line_interval == 0 || starts_a_log)
    settle_quiet_log_line();
  last_log_line_ = cursor_.source.line;
  return true;
}

void Splitter::settle_quiet_log_line() {
  if (quiet_stream_ == nullptr) return;
  const auto prefix = prefix_of_log_line(quiet_line_).value();
  auto& owner = owner_of_log_line(*std::exchange(quiet_stream_, nullptr), prefix);
  if (prefix.from_program) return owner.logs.extend_to(prefix);
  owner.logs.has_kernel_lines = true;
  owner.logs.log_for(prefix, true);
  last_log_owner_ = &owner;
}

}  // namespace gpuvet::formats
