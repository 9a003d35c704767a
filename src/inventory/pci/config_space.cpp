#include "inventory/pci/config_space.hpp"

#include <linux/pci_regs.h>

namespace gpuvet::inventory {
namespace {

// A damaged device's list of capabilities may be a loop.
constexpr int max_capabilities = 480;

unsigned config_word(const std::string& space, std::size_t offset) {
  if (offset + 2 > space.size()) return 0;
  return static_cast<unsigned char>(space[offset]) + 256U * static_cast<unsigned char>(space[offset + 1]);
}

/// Its offset, or 0.
unsigned find_capability(const std::string& space, unsigned id) {
  unsigned at = config_word(space, PCI_CAPABILITY_LIST) & 0xfcU;
  for (int step = 0; at != 0 && step < max_capabilities; ++step) {
    if ((config_word(space, at) & 0xffU) == id) return at;
    at = (config_word(space, at) >> 8U) & 0xfcU;
  }
  return 0;
}

unsigned find_extended_capability(const std::string& space, unsigned id) {
  unsigned at = PCI_CFG_SPACE_SIZE;
  for (int step = 0; at != 0 && step < max_capabilities; ++step) {
    if (config_word(space, at) == id) return at;
    at = (config_word(space, at + 2) >> 4U) & 0xffcU;
  }
  return 0;
}

}  // namespace

void decode_config_space(const Text& config, PciDetail& detail) {
  const bool whole = config.known() && config->size() >= PCI_CFG_SPACE_SIZE;
  Unknown why{Absence::not_supported, "the function lacks this capability"};
  if (!whole) why = config.known() ? Unknown{Absence::no_permission, "configuration space needs root"} : config.why();
  detail.max_payload_bytes = detail.max_read_request_bytes = why;
  detail.acs_redirect = why;
  if (!whole) return;

  if (const auto express = find_capability(*config, PCI_CAP_ID_EXP); express != 0) {
    const auto control = config_word(*config, express + PCI_EXP_DEVCTL);
    detail.max_payload_bytes = std::int64_t{128} << ((control & PCI_EXP_DEVCTL_PAYLOAD) >> 5U);
    detail.max_read_request_bytes = std::int64_t{128} << ((control & PCI_EXP_DEVCTL_READRQ) >> 12U);
  }
  if (const auto acs = find_extended_capability(*config, PCI_EXT_CAP_ID_ACS); acs != 0) {
    detail.acs_redirect = (config_word(*config, acs + PCI_ACS_CTRL) & (PCI_ACS_RR | PCI_ACS_CR)) != 0;
  }
}

}  // namespace gpuvet::inventory
