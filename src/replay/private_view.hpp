// A copy-on-write view of the user's folder, for `replay --output`.
//
// Each run has a mount namespace of its own. In it an overlay file system lies over the folder, at the folder's own
// path, and over everything that the folder links to. The run reads the user's files, and its changes go to a scratch
// folder. An ordinary user gets the right to mount from a user namespace, in which the user id stays the same.
#pragma once

#include <filesystem>

#include "replay/reach.hpp"

namespace gpuvet::replay {

class PrivateView {
 public:
  /// Plans a view of the current folder, and tries it once. `output` is relative to that folder, and each run starts
  /// without it. Throws InputError, with the reason, if this system cannot give the view.
  explicit PrivateView(std::filesystem::path output);

  /// A new, empty folder for the changes of one run. Throws std::system_error.
  std::filesystem::path make_scratch() const;

  /// Moves this process into a new view, for good. Call it in a child that has one thread. If it throws, the user's
  /// files are not protected.
  void enter(const std::filesystem::path& scratch) const;

  /// Whether the disk of the scratch folders has next to no room. It is cheap.
  bool disk_is_full() const;
  /// Whether a small write there fails, as it does past a quota.
  bool disk_refuses_writes() const;

 private:
  /// Empty if the view works, and otherwise the reason.
  std::string try_in_child() const;

  std::filesystem::path folder_, output_, scratch_parent_;
  Reach reach_;
};

/// Removes a scratch folder, even if a job has left read-only folders in it.
void remove_scratch(const std::filesystem::path& scratch);

}  // namespace gpuvet::replay
