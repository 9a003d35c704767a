#include "formats/evidence/landmarks.hpp"

#include "formats/evidence/fault_signatures.hpp"

namespace gpuvet::formats {

const PatternTable<Landmark>& landmarks() {
  using Kind = Landmark::Kind;
  static const PatternTable<Landmark> table{
      {Kind::bug_report, "Start of NVIDIA bug report", "Start of NVIDIA bug report log file."},
      {Kind::end_of_bug_report, "End of NVIDIA bug report", "End of NVIDIA bug report log file."},
      {Kind::old_section, R"(\*\*\* (?:ls: .* )?/(?:\S*nvidia-\w*install|\S*Xorg|var/lib/dkms/))",
       "*** /var/log/nvidia-installer.log"},
      {Kind::section, R"(_{40}|\*\*\* /|^\s*/var/log/\S+:\s*$)", "*** /etc/issue"},
      {Kind::section, R"(^\s*journalctl -b -(?P<boots_ago>\d+):)", "  journalctl -b -1:"},
      {Kind::date, "^Date: ", "Date: Thu Nov 14 07:00:02 UTC 2024"},
      {Kind::uname, R"(uname: Linux (?P<host>\S+))", "uname: Linux node1 5.15.0-125-generic"},
      {Kind::reboot, R"(-- (?:Boot [[:xdigit:]]+|Reboot) --)", "-- Reboot --"},
      {Kind::host_at_boot, R"(systemd\[1\]: (?:Hostname set|Set hostname) to <(?P<host>[\w.-]+)>)",
       "systemd[1]: Hostname set to <gpu-017>."},
      {Kind::command,
       R"((?:^\s*|\S*[$#%>+] ?)(?:sudo )?(?:/\S*/)?(?:nvidia-smi|dmesg|journalctl|lspci|ibstat|dcgmi|mlxlink)(?:\s|$))",
       "user@node1:~$ sudo dmesg -T"}};
  return table;
}

const PatternTable<OutputStart>& output_starts() {
  static const PatternTable<OutputStart> table([] {
    std::vector<OutputStart> starts;
    for (const auto& format : all_formats()) {
      for (const auto& rule : format.rules) {
        if (rule.role != Role::body) starts.push_back({rule.pattern, &format, &rule});
      }
    }
    return starts;
  }());
  return table;
}

const PatternTable<LineRule>& tool_errors() {
  static const PatternTable<LineRule> table(tool_errors_format().rules);
  return table;
}

const PatternSet& patterns_of_any_line() {
  static const auto all =
      PatternSet::union_of({&kernel_message_table().set(), &landmarks().set(), &output_starts().set(),
                            &tool_errors().set(), &fault_signatures().set()});
  return all;
}

}  // namespace gpuvet::formats
