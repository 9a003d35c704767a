// What a program or a shared library says of itself. It is read, and never loaded.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hardware/compatibility.hpp"

namespace gpuvet::toolkits {

struct ElfFile {
  /// The class and the machine. The loader passes over a file whose differ from the program's.
  int abi = 0;
  std::optional<std::string> soname, rpath, runpath;
  std::vector<std::string> needed;
  /// Dynamic symbols, sorted. `defined` leaves out the version nodes, and `undefined` weak ones.
  std::vector<std::string> defined, undefined, version_nodes;
  /// The file and the version node.
  std::vector<std::pair<std::string, std::string>> needed_versions;
  /// For the linker alone: its functions do nothing.
  bool stub = false;
  /// It has the section in which nvcc puts device code. Only read_elf_links() looks.
  bool has_fatbin = false;

  bool defines(const std::string& symbol) const;
};

inline bool is_elf(std::string_view bytes) { return bytes.starts_with("\177ELF"); }

/// These throw InputError for a file that is cut or damaged.
ElfFile read_elf(std::string_view bytes);
/// Quicker, as it leaves out the symbols and their versions.
ElfFile read_elf_links(std::string_view bytes);
DeviceCode read_device_code(std::string_view bytes);

}  // namespace gpuvet::toolkits
