// A signature must be something that a healthy machine never prints. "error", "fail" and "NVRM" alone are not.
#include "formats/evidence/fault_signatures.hpp"

#include <algorithm>

#include "hardware/xids.hpp"

namespace gpuvet::formats {
namespace {

/// Programs and drivers cause the others, and network drivers print numbers under the same name.
bool is_xid_of_a_fault(std::int64_t code) {
  const auto meaning = find_xid(static_cast<int>(code));
  return meaning && (meaning->kind == XidKind::fault || meaning->kind == XidKind::memory_fault ||
                     meaning->kind == XidKind::warning);
}

}  // namespace

const PatternTable<FaultSignature>& fault_signatures() {
  static const PatternTable<FaultSignature> table{
      // The kernel log
      {R"(\b(?:Xid|XID)[ :=] ?(?:[Ee]rror |[Cc]ode |\([^)]*\):? ?)?(?P<xid>\d{1,3})\b)", "we keep getting Xid 79"},
      {R"((?i)\bxid[=:"_](?:code|error)?["=: ]*(?P<xid>\d{1,3})\b)", R"({"xid":79})"},
      {R"(NVRM: Xid(?: \([^)]*\)?:? ?)?\s*$)", "NVRM: Xid (PCI:0000:3b"},
      {"NVRM: .*(?:LogXid119|GSP Timeout)", "NVRM: GPU0 _kgspLogXid119: ***** GSP Timeout *****"},
      {R"(SXid.*\bFatal)", "SXid 20034, Fatal"},
      {"(?i)(?:fallen|fell|falls) off the bus", "GPU has fallen off the bus"},
      {"(?i)GPU is lost|GPU_IS_LOST|GPU lost from the bus|GPU requires reset|RESET_REQUIRED\\]", "GPU is lost"},
      {"RmInitAdapter failed|rm_init_adapter failed", "NVRM: rm_init_adapter failed for device bearing minor number 0"},
      {"NVRM: This PCI I/O region assigned|NVRM: None of the NVIDIA (?:devices|graphics adapters) were",
       "NVRM: None of the NVIDIA devices were initialized."},
      {"NVRM: API mismatch", "NVRM: API mismatch: the client has the version 570.86.15, but"},
      {"Cannot initialize GSP firmware|GSP-CrashCat|unexpected WPR2 already up|Timeout after .* RPC response",
       "NVRM: RmInitAdapter: Cannot initialize GSP firmware RM"},
      {"uvm encountered global fatal error", "nvidia-uvm: uvm encountered global fatal error 0x60"},
      {"Error while waiting for GPU progress", "nvidia-modeset: ERROR: GPU:0: Error while waiting for GPU progress"},
      {R"(NVRM: .*(?:Failed to update Rx Detect Link mask|postRxDetLinkMask .*failed|(?i:NVLink: failed to train)))",
       "NVRM: knvlinkUpdatePostRxDetectLinkMask_IMPL: Failed to update Rx Detect Link mask!"},
      {R"((?i)nvidia \S+ (?:unable to|can't) change power state from D3\w+ to D0)",
       "nvidia 0000:01:00.0: Unable to change power state from D3cold to D0, device inaccessible"},
      {R"(Uncorrect(?:ed|able) \(Fatal\))", "pcieport 0000:00:01.0: AER: Uncorrected (Fatal) error received"},
      {"Kernel panic - not syncing|Uncorrected hardware memory error",
       "Kernel panic - not syncing: Fatal machine check"},

      // nvidia-smi and lspci
      {R"(\|.*ERR!|ERR! +(?:ERR!|/))", "|ERR!   44C    P0   ERR! / 250W |"},
      {"Unable to determine the device handle", "Unable to determine the device handle for"},
      {"(?i)infoROM is corrupted|corrupted infoROM", "the infoROM is corrupted"},
      {R"((?:Failure Occurred|Pending(?: Page Blacklist)?|Threshold Exceeded|Reset Required)\s*: Y)", "Pending : Yes"},
      {R"((?:Uncorrectable|Double Bit ECC)[\w -]*: +[1-9])", "DRAM Uncorrectable : 4"},
      {R"(<(?:remapped_row_failure|remapped_row_pending)>Y|_uncorrectable\w*>[1-9])", "<remapped_row_failure>Yes<"},
      {R"((?i)row[ -]remap(?:ping|per)? (?:has )?fail(?:ed\b|ure(?: detected| occurred|: (?:yes|true|1))))",
       "row remapping failed on GPU 3"},
      {R"(Link \d+: <inactive>|Link \d+: [\w ]+ Errors: [1-9]\d{3})", "Link 3: <inactive>"},
      {R"(LnkSta:.*Width x[1-8] \(downgraded\))", "LnkSta: Speed 16GT/s (ok), Width x4 (downgraded)"},

      // CUDA, and programs that use it
      {R"((?i)(?:uncorrectable|double[ -]bit) ECC errors? (?:was |were |has been )?(?:detected|encountered|occurred))",
       "An uncorrectable double bit ECC error was detected"},
      {"unspecified launch failure|CUDA_ERROR_LAUNCH_FAILED|CUDA error: unknown error|CUDA_ERROR_UNKNOWN",
       "CUDA error: unspecified launch failure"},
      {"Invalid access of peer GPU memory over nvlink", "Invalid access of peer GPU memory over nvlink or a hardware"},
      {"ncclUnhandledCudaError|NCCL WARN .*Got completion .*with (?:error|status)",
       "NCCL WARN NET/IB : Got completion from peer with error 12"},

      // Tests and monitors
      {R"(\b(?P<loose>GPU ?#?\d+|GPU-[[:xdigit:]]{8}|NVRM|NVLink|NVSwitch)\b[^.]*[ :(](?:[Ff]atal (?:\w+ )?(?:error|fault))"
       R"(|[Hh]ardware (?:error|fault|failure)|[Uu]ncorrectable (?:\w+ )?error))",
       "GPU 3: fatal hardware error in unit 7"},
      {R"(Result = FAIL|TEST FAILURE|\bTest failed!|kernel FAILED \*\*\*)", "Result = FAIL"},
      {"Invalid value when checking the pattern", "Invalid value when checking the pattern at <0x7f00>"},
      {R"(errors:.*\((?:WARNING|DIED)!\))", "errors: 12  (WARNING!)"},
      {R"(\bFail - (?:All|GPU)|\bGPU ?\d+: Fail\b|"status" ?: "Fail"|DCGM_FR_[A-Z])", "Fail - GPU: 2"},
      {R"(Overall Health\W+(?:Failure|Warning))", "| Overall Health            | Failure |"},
      {"(?i)marking (?:device|GPU) .*unhealthy|device marked unhealthy", "marking device as unhealthy"},
      {"Bad signal integrity", "Recommendation: Bad signal integrity"},
      {R"(^\W*(?:Verdict +)?FAIL(?:ED)?:? +(?:GPU \d|hardware))", "FAIL GPU 5: a memory row could not be remapped"}};
  return table;
}

bool is_only_mentioned(std::string_view before) {
  static const Pattern search_or_denial{
      R"(\b[ez]?grep +(?:-\S+ +)*(?:['"][^'"]*)?$|(?i)\b(?:no|not|never|without|nor|\w+n't) (?:[a-z]+ ){0,3}$)"};
  return search_or_denial.found_in(before);
}

bool looks_like_a_fault(std::string_view line) {
  const auto& signatures = fault_signatures().set();
  return std::ranges::any_of(signatures.candidates(line), [&](std::size_t index) {
    const auto match = signatures[index].search(line);
    if (!match || is_only_mentioned(match.before())) return false;
    // A counter that is 0, or a denial in the middle of the match.
    static const Pattern none_after_all{
        R"((?i)\b(?:no|not|non|without|0) [\w ]*(?:error|fault|failure)|[:=] *(?:0|no|none|n/a|false)\b)"};
    if (match.has("loose") && none_after_all.found_in(line.substr(match.before().size()))) return false;
    return !match.has("xid") || is_xid_of_a_fault(match.integer("xid").value_or(0));
  });
}

}  // namespace gpuvet::formats
