// Which copy of each library wins, and whether it will do.
#include <fmt/format.h>

#include "base/text.hpp"
#include "doctor/codes.hpp"
#include "doctor/frameworks.hpp"
#include "doctor/rules/advice.hpp"
#include "doctor/rules/rules.hpp"
#include "toolkits/components.hpp"

namespace gpuvet::doctor {
namespace {

class LibraryRules {
 public:
  LibraryRules(const Environment& facts, Causes& causes) : facts_(facts), causes_(causes), adviser_(facts) {}

  void run() {
    for (const auto& missing : facts_.missing_symbols) judge_symbol(missing);
    for (const auto& parts : facts_.mixed) judge_parts(parts);
    for (const auto& library : facts_.libraries) library.used ? judge_copy(library) : judge_missing(library);
  }

 private:
  /// Less those that were overwritten or built for another PyTorch, or whose PyTorch has no CUDA.
  std::vector<std::string> unexplained(std::vector<std::string> packages) const {
    std::erase_if(packages, [&](const std::string& name) {
      if (facts_.package(name)->is_replaced()) return true;
      return facts_.package(name)->extends_torch && adviser_.torch() != nullptr &&
             (causes_.blames(code.package_mismatch, name) ||
              causes_.blames(code.package_cpu_only, adviser_.torch()->name));
    });
    return packages;
  }

  void judge_symbol(const MissingSymbol& missing) {
    if ((missing.used && is_overwritten(facts_, missing.used->path)) ||
        (!missing.packages.empty() && unexplained(missing.packages).empty()))
      return;
    auto message = fmt::format(
        "{} needs {}, which {}", missing.needed_by, missing.symbol,
        missing.used ? "the copy that wins lacks: " + copy_text(*missing.used) : "no library that it loads has");
    Advice advice;
    if (missing.would_work) {
      const bool shadowed = missing.used->via == Route::ld_library_path && missing.would_work->via != Route::elsewhere;
      const bool is_pinned = missing.used->via == Route::rpath || missing.used->via == Route::preload;
      auto fix = is_pinned ? "name that file in LD_PRELOAD"
                           : fmt::format("put {} first in LD_LIBRARY_PATH", missing.would_work->folder);
      if (shadowed) fix = fmt::format("take {} out of LD_LIBRARY_PATH", missing.used->folder);
      message += fmt::format(". {} has it: {}", copy_text(*missing.would_work), fix);
      if (shadowed) advice = take_off_the_path(*missing.used);
    } else if (!missing.packages.empty()) {
      advice = adviser_.other_build(*facts_.package(missing.packages[0]));
    }
    if (missing.used) at_fault_.push_back(missing.used->folder);
    causes_.add({code.library_symbol_missing, causes_.broken(), message,
                 missing.used ? missing.used->folder : missing.symbol, missing.needed_by, missing.packages, advice});
  }

  void judge_parts(const MixedParts& parts) {
    const auto& stranger = parts.first.via == Route::ld_library_path && parts.second.via != Route::ld_library_path
                               ? parts.first
                               : parts.second;
    if (contains(at_fault_, stranger.folder) || is_overwritten(facts_, parts.first.path) ||
        is_overwritten(facts_, parts.second.path))
      return;
    at_fault_.push_back(stranger.folder);
    causes_.add({.kind = code.library_mixed,
                 .severity = parts.by_design ? Severity::info : Severity::warn,
                 .message = fmt::format("{} is {}, and it loads its part {}", parts.library, copy_text(parts.first),
                                        copy_text(parts.second)),
                 .packages = parts.packages,
                 .advice = take_off_the_path(stranger)});
  }

  void judge_missing(const UsedLibrary& library) {
    const bool is_driver = library.name.starts_with("libcuda.");
    const auto packages = unexplained(library.packages);
    if ((is_driver && facts_.no_driver_library) || (packages.empty() && !library.packages.empty())) return;
    const auto real = std::ranges::find_if(library.others, &LibraryCopy::is_sound);
    const auto elsewhere = real == library.others.end()
                               ? ""
                               : fmt::format(". There is {}: add {} to LD_LIBRARY_PATH", real->path, real->folder);
    // A build host has no driver, and needs none.
    const bool harmless = is_driver && facts_.kind != TargetKind::program && facts_.kind != TargetKind::library;
    Symptom symptom{
        code.library_missing,
        harmless ? Severity::info : causes_.broken(),
        fmt::format("{} needs {}, which is on no search path{}", library.needed_by, library.name, elsewhere),
        toolkits::is_cuda_name(library.name) && !is_driver ? "CUDA" : library.name,
        library.name,
        packages};
    if (!packages.empty()) {
      const UsedPackage& package = *facts_.package(packages[0]);
      std::vector<const UsedLibrary*> all;
      for (const auto& other : facts_.libraries) {
        if (!other.used && contains(other.packages, package.name)) all.push_back(&other);
      }
      symptom.cause = package.name;
      symptom.advice = adviser_.supply(package, all);
      symptom.message =
          fmt::format("{} {}{}: {} needs {}, which it will not find", package.name, package.version,
                      package.cuda ? " is built for CUDA " + *package.cuda : "", library.needed_by, library.name);
    }
    causes_.add(symptom);
  }

  void judge_copy(const UsedLibrary& library) {
    const auto& used = *library.used;
    const auto real = std::ranges::find_if(library.others, &LibraryCopy::is_sound);
    // Under its name for the linker, only some programs open it.
    const bool for_linker = library.name.ends_with(".so") && library.needed_by.empty() && library.packages.empty();
    if (used.damaged) {
      return causes_.add({.kind = code.library_damaged,
                          .severity = for_linker ? Severity::warn : causes_.broken(),
                          .message = fmt::format("{} wins, and is empty, cut or no library{}", copy_text(used),
                                                 real == library.others.end() ? "" : "; a sound one is " + real->path),
                          .packages = library.packages});
    }
    if (used.stub) {
      if (for_linker && facts_.no_driver_library) return;
      return causes_.add(
          {code.library_stub, for_linker ? Severity::warn : Severity::fail,
           fmt::format("{} is the linker's stub {}, whose calls all fail{}", library.name, copy_text(used),
                       real == library.others.end() ? "" : "; the real one is " + real->path),
           used.folder, library.name,
           library.name.starts_with("libcuda.") ? std::vector<std::string>{} : library.packages});
    }
    const auto bundled = std::ranges::find_if(library.others, [](const LibraryCopy& copy) {
      return copy.via == Route::runpath || copy.via == Route::rpath || copy.via == Route::wheel;
    });
    if ((used.via != Route::ld_library_path && used.via != Route::preload) || bundled == library.others.end() ||
        contains(at_fault_, used.folder))
      return;
    const bool harmless =
        used.version.known() && bundled->version.known() && compare_versions(*used.version, *bundled->version) >= 0;
    causes_.add({code.library_shadowed, harmless ? Severity::info : Severity::warn,
                 fmt::format("{} shadows the bundled {}", copy_text(used), copy_text(*bundled)), used.folder,
                 library.name, library.packages, take_off_the_path(used)});
  }

  const Environment& facts_;
  Causes& causes_;
  Adviser adviser_;
  /// Folders that a finding has named already.
  std::vector<std::string> at_fault_;
};

}  // namespace

void judge_libraries(const Environment& facts, Causes& causes) {
  LibraryRules(facts, causes).run();
  for (const auto& file : facts.replaced) {
    causes.add({code.library_replaced, Severity::warn,
                fmt::format("the process still runs {}, which has since been deleted or replaced, and was not examined",
                            file)});
  }
  if (facts.empty_path_element)
    causes.add({code.library_empty_path, Severity::warn,
                "LD_LIBRARY_PATH has an empty element, which means the current folder"});
}

}  // namespace gpuvet::doctor
