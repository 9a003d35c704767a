#include "base/text.hpp"
#include "formats/evidence/piece.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {

Piece read_ibstat(const Lines& lines) {
  constexpr std::size_t most_ports = 512;
  Piece piece{"ibstat"};
  auto& ports = piece.node.nics;
  Nic card;
  for (const auto& whole : lines) {
    const auto line = trim(whole);
    const auto value = value_after(line, ":", "");
    if (line.starts_with("CA '")) card = {.name = value_after(line, "'", "'"), .rdma = true};
    if (line.starts_with("CA type:")) card.board_id = value;
    if (line.starts_with("Firmware version:") && !value.empty()) card.firmware = value;
    if (line.starts_with("ibpanic:"))
      piece.incidents.push_back({Trouble::library_error, {}, "ibstat", "its list ends early: " + value});
    if (starts_like(line, "Port 9")) {
      if (ports.size() == most_ports) throw InputError("ibstat lists more than 512 ports");
      ports.emplace_back(card).port = whole_number(line.substr(5), 1);
    }
    if (ports.empty()) continue;
    auto& port = ports.back();
    if (line.starts_with("State:")) port.state = value == "Initializing" ? "init" : lower(value);
    if (line.starts_with("Physical state:")) port.physical_state = lower(value);
    if (line.starts_with("Link layer:")) port.link_layer = value == "IB" ? "InfiniBand" : value;
    if (line.starts_with("Rate:") && leading_number(value).value_or(0) > 0) port.gbit_per_s = *leading_number(value);
    if (line.starts_with("Base lid:")) port.lid = whole_number(value, 0) % 0xffff;
  }
  return piece;
}

}  // namespace gpuvet::formats
