// The doctor's own findings. Codes are stable.
#pragma once

#include "model/finding.hpp"

namespace gpuvet::doctor {

struct Codes {
  FindingKind driver_compat{
      "driver.compat", false, Remedy::fix_software, "A forward-compatibility libcuda is used in place of the host's",
      "If it fails, take its compat folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d, and run ldconfig."};
  FindingKind library_missing{"library.missing", false, Remedy::fix_software,
                              "A library that is needed is on no search path",
                              "Install it, or add its folder to LD_LIBRARY_PATH."};
  FindingKind library_damaged{"library.damaged", false, Remedy::fix_software,
                              "The copy of a library that wins cannot be loaded",
                              "Delete or reinstall that file, and run ldconfig."};
  FindingKind library_replaced{"library.replaced", false, Remedy::fix_software,
                               "A running process holds a library that is no longer on disk", "Restart the process."};
  FindingKind library_symbol_missing{
      "library.symbol_missing", false, Remedy::fix_software, "The copy of a library that wins lacks a symbol",
      "Let a copy that has it win, or install one of the same CUDA release as its user."};
  FindingKind library_shadowed{"library.shadowed", false, Remedy::fix_software,
                               "A variable puts another copy before a bundled library",
                               "Take that folder out of LD_LIBRARY_PATH, or unload the module that set it."};
  FindingKind library_stub{
      "library.stub", false, Remedy::fix_software, "A stub for the linker would be loaded",
      "Take the stubs folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d; it belongs in LIBRARY_PATH."};
  FindingKind library_empty_path{"library.empty_path", false, Remedy::fix_software,
                                 "The loader would search the current folder",
                                 "Remove the leading, trailing or doubled colon."};
  FindingKind library_mixed{"library.mixed", false, Remedy::fix_software, "Parts of one library come from two versions",
                            "Take the folder of one of them off the search path."};
  FindingKind package_cpu_only{"package.cpu_only", false, Remedy::fix_software,
                               "A framework is installed for the CPU alone, on a machine with a GPU",
                               "Install its build for CUDA."};
  FindingKind package_mismatch{"package.mismatch", false, Remedy::fix_software,
                               "A package was built for another version of something that it loads",
                               "Install the versions that go together."};
  FindingKind package_overwritten{"package.overwritten", false, Remedy::fix_software,
                                  "One package has overwritten the files of another",
                                  "Uninstall the one that you do not need, and reinstall the other."};
  FindingKind package_preload{"package.preload", false, Remedy::none,
                              "A package finds CUDA only if the program asks it to look",
                              "Make that call before the first use of the GPU."};
  FindingKind trial_failed{"trial.failed", false, Remedy::fix_software, "A framework did not run a small kernel",
                           "Act on its error. If it names the GPU or the driver, run gpuvet."};
  FindingKind trial_differs{"trial.differs", false, Remedy::none, "A framework loaded another copy than was predicted",
                            "Nothing."};
  FindingKind toolkit_too_new{"toolkit.too_new", false, Remedy::fix_software,
                              "A toolkit is of a newer major version than the driver runs",
                              "Upgrade the driver, or use a build for an older CUDA."};
  FindingKind code_no_image{"code.no_image", false, Remedy::fix_software,
                            "A program or library has no code for the GPU",
                            "Install or make a build for this architecture."};
  FindingKind code_ptx_too_new{"code.ptx_too_new", false, Remedy::fix_software,
                               "The only code for the GPU is PTX that the driver cannot compile",
                               "Upgrade the driver, or build with a cubin for this GPU (nvcc -arch=native)."};
  FindingKind code_jit{"code.jit", false, Remedy::none, "The driver must compile code for the GPU",
                       "For a faster start, use a build with a cubin for it."};
  FindingKind nvcc_shadowed{"nvcc.shadowed", false, Remedy::fix_software, "PATH has several versions of nvcc",
                            "Put the folder of the one that you want first."};
  FindingKind nvcc_architecture{"nvcc.architecture", false, Remedy::fix_software, "nvcc cannot compile for the GPU",
                                "Install that version of nvcc. It need not equal the version that nvidia-smi shows."};
  FindingKind nvcc_version{"nvcc.version", false, Remedy::none, "nvcc and nvidia-smi show different versions",
                           "Nothing."};
  FindingKind nvcc_math_libs{"nvcc.math_libs", false, Remedy::fix_software,
                             "The HPC SDK keeps its maths libraries apart",
                             "Add that tree's include and lib64 folders to your build."};
  FindingKind doctor_unknown{"doctor.unknown", false, Remedy::none, "The driver or the GPU is not known",
                             "Name them with --driver and --arch."};
};

inline constexpr Codes code;

}  // namespace gpuvet::doctor
