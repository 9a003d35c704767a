// Findings that compare runs over time, or machines in a fleet.
#pragma once

#include "model/finding.hpp"

namespace gpuvet::verdict {

struct ComparisonCodes {
  // Over time
  FindingKind history_offender{
      "history.offender", false, Remedy::service, "The same fault keeps coming back",
      "Keep it out of service, and have it repaired or replaced. Then run gpuvet history FILE --clear on it."};
  FindingKind history_returned{
      "history.returned", false, Remedy::reset_gpu, "A fault is back after it had gone",
      "The last cure did not last. Take the next step: a reset, then service, then replacement."};
  FindingKind history_untested{
      "history.untested", false, Remedy::retest, "An earlier fault has not been tested again",
      "Repeat the run that found it, at its level. After a repair, run gpuvet history FILE --clear."};
  FindingKind history_flaps{"history.flaps", false, Remedy::service, "A port goes down again and again",
                            "Clean or replace its cable and transceivers. Then run gpuvet history FILE --clear on it."};
  FindingKind history_errors_grow{"history.errors_grow", false, Remedy::service, "Corrected memory errors keep growing",
                                  "Test it with gpuvet --level burn, and plan to replace it if the count grows on."};
  FindingKind history_drift{"history.drift", false, Remedy::retest, "A machine is slower or smaller than it was",
                            "Look at what has changed since: driver, firmware, cooling or power. If that was meant, "
                            "run gpuvet history FILE --clear."};
  FindingKind history_hotter{"history.hotter", false, Remedy::service, "A GPU runs hotter month by month",
                             "Clean its filters and heat sink, and check the fans and the air that comes in."};
  FindingKind history_gone{"history.gone", false, Remedy::service, "A part that was there is gone",
                           "Look for it in lspci and in the BMC's log, and power-cycle the host. If it was taken out, "
                           "run gpuvet history FILE --clear on it."};

  // Comparisons
  FindingKind compare_slow{
      "compare.slow", false, Remedy::retest, "A machine is slower than identical machines",
      "Run the standard level on it while it is idle, and compare its cooling, slots and settings with the others'."};
  FindingKind compare_drift{
      "compare.drift", false, Remedy::retest, "A machine is slower or smaller than it was",
      "Look at what changed between the runs, and at its cooling. Run the standard level on it while it is idle."};
  FindingKind compare_driver{"compare.driver", false, Remedy::fix_software,
                             "A machine has a driver that few identical machines have",
                             "Install the version that the others have."};
  FindingKind compare_firmware{
      "compare.firmware", false, Remedy::fix_software,
      "A machine has a VBIOS, or firmware of the host or a card, that few identical machines have",
      "Ask the vendor for the version that the others have."};
  FindingKind compare_setting{
      "compare.setting", false, Remedy::fix_software,
      "A machine has an ECC mode, power limit or PCIe generation that few identical machines have",
      "Set it as on the others, with nvidia-smi -e or -pl, or in the firmware's settings."};
  FindingKind compare_host{"compare.host", false, Remedy::service,
                           "A machine has less memory, fewer CPUs or slower ports than identical machines",
                           "Look for the missing part, or the slow cable, in its own report."};
  FindingKind compare_kernel{"compare.kernel", false, Remedy::fix_software,
                             "A machine has a kernel that few identical machines have",
                             "Boot the version that the others have."};
  FindingKind compare_hot{"compare.hot", false, Remedy::service,
                          "A machine runs hotter under load than identical machines",
                          "Check its fans, its heat sinks and the air that comes in."};
  FindingKind compare_missing{"compare.missing", true, Remedy::retest, "A host of the roster has no report",
                              "Check that it is up, and run gpuvet on it."};
  FindingKind compare_same_name{"compare.same_name", false, Remedy::none,
                                "Reports with one host name share no GPU, and count as different machines",
                                "If its GPUs were replaced, leave out the reports from before."};
  FindingKind compare_gpu_count{"compare.gpu_count", false, Remedy::retest, "A machine has an odd number of GPUs",
                                "Look for the missing GPU with lspci and dmesg, unless a scheduler hid it."};
  FindingKind compare_verdict{"compare.verdict", false, Remedy::retest,
                              "A report was stored as warn or fail, and its facts now give a better verdict",
                              "Read its report with gpuvet report."};
  FindingKind compare_untested{"compare.untested", true, Remedy::retest,
                               "A report was stored as incomplete, and its facts now give a better verdict",
                               "Run gpuvet on it again."};
  FindingKind compare_unreadable{"compare.unreadable", true, Remedy::retest, "A file could not be compared",
                                 "Copy it again, or run gpuvet again on its machine."};
};

}  // namespace gpuvet::verdict
