#include "formats/evidence/saved_log.hpp"
#include <algorithm>
#include <cmath>
#include <ctime>
#include <utility>
#include "base/text.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {

namespace {

constexpr int leap_year = 2000;
constexpr double day_seconds = 86400, year_seconds = 366 * day_seconds;
// Lines wait here until their ages are known. Past this many, the oldest are aged from the present line.
constexpr std::size_t most_waiting = 100'000;

/// Takes a date in this form from the start of `line`.
std::optional<double> take_date(std::string_view& line, const char* form) {
  const std::string start(line.substr(0, 32));
  std::tm parts{};
  parts.tm_year = leap_year - 1900;
  const char* end = strptime(start.c_str(), form, &parts);
  if (end == nullptr) return std::nullopt;
  line.remove_prefix(end - start.c_str());
  return timegm(&parts);
}

std::string_view take_word(std::string_view& line) {
  line = trim(line);
  const auto word = line.substr(0, line.find(' '));
  line = trim(line.substr(word.size()));
  return word;
}

/// "[ 3600.000000]" or "[Sun Feb 23 16:24:18 2025]".
bool take_brackets(std::string_view& line, LogLine& parsed) {
  const auto end = line.starts_with('[') ? line.find(']') : std::string_view::npos;
  if (end > 40) return false;
  auto inside = trim(line.substr(1, end - 1));
  if (starts_like(inside, "aaa aaa _9 99:99")) {
    parsed.date = take_date(inside, "%a %b %d %H:%M:%S %Y");
  } else if (starts_like(inside, "aaa_9 99:99")) {
    parsed.date = take_date(inside, "%b%d %H:%M");
    parsed.has_year = false;
  } else if (!contains(inside, ".") || inside.find_first_not_of("+ .0123456789<>") != std::string_view::npos) {
    return false;
  } else if (!inside.starts_with('+')) {
    parsed.since_boot = leading_number(inside);
  }
  line = trim(line.substr(end + 1));
  return true;
}

/// "host kernel: ", or a program's name in its place.
void take_sender(std::string_view& line, LogLine& parsed, bool always_there) {
  auto rest = line;
  const auto host = take_word(rest);
  const auto sender = host == "kernel:" ? host : take_word(rest);
  parsed.from_kernel = sender == "kernel:" || (!always_there && (!sender.ends_with("]:") || host.ends_with(':')));
  if (sender != "kernel:") return;
  if (host != sender) parsed.host = host;
  line = rest;
  const auto date = parsed.date;
  const bool has_year = parsed.has_year;
  take_brackets(line, parsed);
  parsed.date = date;
  parsed.has_year = has_year;
}

}  // namespace

std::optional<LogLine> parse_log_line(std::string_view line) {
  LogLine parsed;
  // What dmesg -x and -r, and grep on several files, put first.
  if (line.size() > 15 && line[6] == ':' && line[13] == ':' && starts_like(line, "aaa")) {
    parsed.from_kernel = line.starts_with("kern");
    if (parsed.from_kernel || line.starts_with("user") || line.starts_with("daemon")) line = trim(line.substr(14));
  }
  const bool from_kernel = parsed.from_kernel;
  if (starts_like(line, "<9>")) line.remove_prefix(3);
  if (line.starts_with("/var/log/") && contains(line, ":")) line.remove_prefix(line.find(':') + 1);

  if (take_brackets(line, parsed)) {
    take_sender(line, parsed, false);
  } else if (starts_like(line, "9999-99-99T99:99:99") || starts_like(line, "9999-99-99 99:99:99")) {
    parsed.date = take_date(line, line[10] == 'T' ? "%Y-%m-%dT%H:%M:%S" : "%Y-%m-%d %H:%M:%S");
    // dmesg parts the microseconds with a comma, and names no sender.
    const bool has_sender = !line.starts_with(',');
    line = trim(line.substr(std::min(line.find(' '), line.size())));
    take_sender(line, parsed, has_sender);
  } else if (starts_like(line, "aaa _9 99:99:99") || starts_like(line, "aaa 9 99:99:99")) {
    parsed.date = take_date(line, "%b %d %H:%M:%S");
    parsed.has_year = false;
    line = trim(line.substr(std::min(line.find(' '), line.size())));
    take_sender(line, parsed, true);
  } else if (const auto header =
                 starts_like(line, "9") && line.find(';') < 60 ? split(line.substr(0, line.find(';')), ',') : Lines{};
             header.size() >= 4 && leading_number(header[2])) {
    parsed.since_boot = *leading_number(header[2]) / 1e6;
    line.remove_prefix(line.find(';') + 1);
  } else if (line.starts_with("kernel: ")) {
    take_sender(line, parsed, true);
  } else if (!line.starts_with("NVRM: ") && !line.starts_with("Linux version ") && !KernelLog::is_event(line)) {
    return std::nullopt;
  }
  parsed.from_kernel = parsed.from_kernel && from_kernel;
  parsed.message = line;
  return parsed;
}

std::optional<double> parse_clock(const std::string& text) {
  const auto words = words_of(text);
  if (words.size() < 5) return std::nullopt;
  // Some locales put the day first.
  const bool day_first = starts_like(words[1], "9");
  const auto plain = day_first ? words[2] + " " + words[1] + " " + words[4] + " " + words[3]
                               : words[1] + " " + words[2] + " " + words[3] + " " + words.back();
  std::string_view rest = plain;
  const auto time = take_date(rest, "%b %d %H:%M:%S %Y");
  return time && contains(words, "PM") && !contains(plain, " 12:") ? *time + day_seconds / 2 : time;
}

void SavedLog::mark_reboot() { ++boot_; }

void SavedLog::add(const LogLine& line) {
  dated_ |= line.date.has_value();
  has_year_ = has_year_ && line.has_year;
  if (auto time = dated_ ? line.date : line.since_boot) {
    if (last_ && dated_ && !has_year_ && *time + shift_ < *last_ - year_seconds / 2) shift_ += year_seconds;
    if (line.message.starts_with("Linux version ") && last_ && !dated_) shift_ = *last_;
    // journalctl -r prints the newest first.
    last_ = std::max(last_.value_or(0), *time + shift_);
  }
  if (!line.from_kernel) return;
  has_kernel_lines_ = true;
  if (line.message.starts_with("Linux version ")) mark_reboot();
  if (!KernelLog::may_matter(line.message)) return;
  const auto time = dated_ ? line.date : line.since_boot;
  entries_.push_back({std::string(line.message.substr(0, 300)), time ? std::optional(*time + shift_) : last_,
                      line.since_boot.value_or(1e9) < 60, boot_});
  if (entries_.size() > 2 * most_waiting) settle(most_waiting, last_.value_or(0));
}

void SavedLog::settle(std::size_t count, double end) {
  for (; count > 0; --count, entries_.pop_front()) {
    const auto& entry = entries_.front();
    if (std::exchange(settled_boot_, entry.boot) != entry.boot) log_.mark_reboot();
    const auto address = pci_address_in(value_after(entry.message, "NVRM: GPU at PCI:", " ").substr(0, 10));
    if (address && contains(entry.message, " GPU-") && uuids_.size() < most_gpus)
      uuids_[*address] = "GPU-" + value_after(entry.message, " GPU-", " ");
    const auto when = !entry.time ? ""
                      : !dated_   ? std::to_string(std::lround(*entry.time)) + " s after boot"
                                  : time_text(*entry.time).substr(has_year_ ? 0 : 5, has_year_ ? 19 : 14);
    log_.add(entry.message, std::clamp(end - entry.time.value_or(end), 0.0, 1e9), when, entry.at_boot);
  }
}

Piece SavedLog::finish(std::optional<double> clock) {
  double end = last_.value_or(0);
  if (clock && dated_ && has_year_) end = std::max(end, *clock);
  if (clock && dated_ && !has_year_) {
    // The clock's day and time, in the log's made-up year. Up to a month before the log's end, it is taken to be
    // earlier.
    auto text = time_text(*clock).replace(0, 4, std::to_string(leap_year));
    const double later = std::fmod(parse_time(text).value_or(0) + 2 * year_seconds + shift_ - end, year_seconds);
    if (later < year_seconds - 31 * day_seconds) end += later;
  }
  std::ranges::stable_sort(entries_, {}, [](const Entry& entry) { return entry.time.value_or(0); });
  settle(entries_.size(), end);
  if (is_of_an_earlier_boot || settled_boot_ != boot_) log_.mark_reboot();

  Piece piece{"a kernel log"};
  piece.node.kernel_log = log_.events();
  for (const auto& event : log_.events()) {
    const bool of_a_gpu = event.kind == KernelEventKind::xid ||
                          (event.kind == KernelEventKind::pcie_error && event.text.starts_with("nvidia "));
    const auto is_it = [&](const Gpu& gpu) { return *gpu.pci == event.pci; };
    if (!of_a_gpu || piece.node.gpus.size() == most_gpus || std::ranges::any_of(piece.node.gpus, is_it)) continue;
    auto& gpu = piece.node.gpus.emplace_back(Gpu{.pci = event.pci});
    if (uuids_.contains(event.pci) && !event.before_reload) gpu.uuid = uuids_[event.pci];
  }
  return piece;
}

}  // namespace gpuvet::formats
