#include "formats/log_prefix.hpp"

#include <array>
#include <charconv>
#include <ctime>

#include "base/pattern.hpp"
#include "base/text.hpp"

namespace gpuvet::formats {
namespace {

/// A log's own prefix ends within this many bytes of the start of the line.
constexpr std::size_t longest_log_prefix = 120;

// A month is a word in any language, or a number with a Chinese, Japanese or Korean suffix.
const Pattern date_and_time{
    R"((?:(?P<year>\d{4})[-/](?P<month>\d\d)[-/](?P<day>\d\d)[T ])"
    R"(|(?P<month>[A-Za-z\x80-\xff]+\.?|\d\d?[\x80-\xff]+) +(?P<day>\d\d?)(?:,|[\x80-\xff]+)? +(?:(?P<year>\d{4}),? +)?)"
    R"(|\b(?P<day>\d\d?)\.? +(?P<month>[A-Za-z\x80-\xff]+\.?) +(?:(?P<year>\d{4}) +)?))"
    R"((?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)(?:[.,]\d+)?(?P<zone>Z|[+-]\d\d:?\d\d)?(?: (?P<half>[AP]M)\b)?)"
    R"((?:(?: [A-Z]{2,5}| [+-]\d+)? (?P<year>(?:19|20)\d\d)(?:\]|\s|$))?)"};
const Pattern short_dmesg_date{R"(\[(?P<month>[A-Za-z]{3}) ?(?P<day>\d\d?) (?P<hour>\d\d):(?P<minute>\d\d)\])"};
const Pattern seconds_since_boot{R"(\[ *(?P<seconds>\d{1,9}\.\d{3,9})[\] ])"};
const Pattern host_of_kernel{R"(^ *(?P<host>[\w.-]+) kernel(?:\[\d+\])?:)"};
// A syslog tag with a process id, or a facility of `dmesg -x` other than the kernel's.
const Pattern program_tag{R"(\d\d:\d\d:\d\d\S* (?:\S+ )?[\w./()-]+\[\d+\]:|^(?:user|daemon|auth|syslog) *:\w+ *: )"};
const Pattern kernel_tag{R"(\bkernel(?:\[\d+\])?:|\]: +\[ *\d+\.\d{6}\] *$)"};

const Pattern log_line_start{R"(\[ *\+?\d+\.\d{6}[\] ])"                                     // dmesg
                             R"(|\[\S+ +\S+ +\S+ \d\d:\d\d:\d\d \d{4}\])"                    // dmesg -T
                             R"(|\[[A-Za-z]{3} ?\d\d? \d\d:\d\d\])"                          // dmesg -H
                             R"(|\d\d:\d\d:\d\d,\d{6}[+-]\d\d:?\d\d)"                        // dmesg --time-format iso
                             R"(|\d\d:\d\d:\d\d\S* (?:\S+ )?(?:kernel|[\w./()-]+\[\d+\]):)"  // syslog
                             R"(|^\d+,\d+,\d+,\S*;|^kernel: |NVRM: )"};

/// From 1 to 12, or 0 for a word that is not known.
int month_number(std::string_view word) {
  // How the names start in English, German, French, Spanish, Portuguese, Italian, Dutch, Swedish, Polish and Russian.
  static const std::array<std::vector<std::string_view>, 12> starts{{{"jan", "ene", "gen", "sty", "янв"},
                                                                     {"feb", "fév", "fev", "lut", "фев"},
                                                                     {"mar", "mär", "mrt", "мар"},
                                                                     {"apr", "avr", "abr", "kwi", "апр"},
                                                                     {"may", "mai", "mag", "mei", "maj", "мая", "май"},
                                                                     {"jun", "juin", "giu", "cze", "июн"},
                                                                     {"jul", "juil", "lug", "lip", "июл"},
                                                                     {"aug", "aoû", "ago", "sie", "авг"},
                                                                     {"sep", "set", "wrz", "сен"},
                                                                     {"oct", "okt", "out", "ott", "paź", "окт"},
                                                                     {"nov", "lis", "ноя"},
                                                                     {"dec", "dez", "déc", "dic", "gru", "дек"}}};
  int number = 0;
  std::from_chars(word.data(), word.data() + word.size(), number);
  if (number >= 1 && number <= 12) return number;
  const auto name = lower(word);
  for (int month = 1; month <= 12; ++month) {
    for (const auto start : starts[month - 1]) {
      if (name.starts_with(start)) return month;
    }
  }
  return 0;
}

std::optional<double> seconds_of_date(const Match& date) {
  const auto part = [&](std::string_view name) { return static_cast<int>(date.integer(name).value_or(0)); };
  std::tm time{};
  time.tm_year = (date.has("year") ? part("year") : placeholder_year) - 1900;
  time.tm_mon = month_number(date["month"]) - 1;
  if (time.tm_mon < 0) return std::nullopt;
  time.tm_mday = part("day");
  time.tm_hour = part("hour");
  if (date.has("half")) time.tm_hour = time.tm_hour % 12 + (date["half"] == "PM" ? 12 : 0);
  time.tm_min = part("minute");
  time.tm_sec = part("second");
  return timegm(&time);
}

/// Of "Z", "+0100" or "-05:30".
int offset_of_zone(std::string_view zone) {
  if (zone == "Z") return 0;
  const auto two_digits = [](std::string_view digits) { return 10 * (digits[0] - '0') + (digits[1] - '0'); };
  const int seconds = 3600 * two_digits(zone.substr(1)) + 60 * two_digits(zone.substr(zone.size() - 2));
  return zone[0] == '-' ? -seconds : seconds;
}

}  // namespace

std::optional<KmsgRecord> parse_kmsg_record(std::string_view record) {
  static const Pattern header{R"(^\s*\d+,\d+,(?P<microseconds>\d+)(?:,[^;]*)?;)"};
  const auto match = header.search(record);
  if (!match) return std::nullopt;
  return KmsgRecord{match.number("microseconds").value_or(0) / 1e6, match.after()};
}

LogPrefix parse_log_prefix(std::string_view prefix) {
  LogPrefix parsed;
  if (const auto record = parse_kmsg_record(prefix)) {
    parsed.since_boot = record->since_boot;
    return parsed;
  }
  parsed.since_boot = seconds_since_boot.search(prefix).number("seconds");
  if (!contains(prefix, ":")) return parsed;
  auto date = date_and_time.search(prefix);
  if (!date) date = short_dmesg_date.search(prefix);
  if (date) {
    parsed.date = seconds_of_date(date);
    parsed.has_year = date.has("year");
    if (date.has("zone")) parsed.utc_offset_seconds = offset_of_zone(date["zone"]);
    parsed.host = host_of_kernel.search(date.after())["host"];
  }
  // A program may pass on a line of the kernel's, with its tag or its time stamp.
  parsed.from_program = program_tag.found_in(prefix) && !kernel_tag.found_in(prefix);
  return parsed;
}

bool is_log_line(std::string_view line) { return log_line_start.found_in(line.substr(0, longest_log_prefix)); }

std::optional<LogPrefix> prefix_of_log_line(std::string_view line) {
  const auto start = log_line_start.search(line.substr(0, longest_log_prefix));
  if (!start) return std::nullopt;
  return parse_log_prefix(line.substr(0, start.before().size() + start.whole().size()));
}

std::optional<double> parse_clock(std::string_view text) {
  const auto date = date_and_time.search(text);
  if (!date.has("year")) return std::nullopt;
  return seconds_of_date(date);
}

}  // namespace gpuvet::formats
