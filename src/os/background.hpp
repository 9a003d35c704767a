// Runs work that may hang on another thread, and waits for it until a deadline.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace gpuvet::os {

using Deadline = std::chrono::steady_clock::time_point;

inline Deadline deadline_in(double seconds) {
  return std::chrono::steady_clock::now() +
         std::chrono::duration_cast<Deadline::duration>(std::chrono::duration<double>(seconds));
}

/// Fills in a value on a thread of its own, which is left behind where it hangs. So the steps must own all that they
/// use.
template <class T>
class Background {
 public:
  using Step = std::function<void(T&)>;

  Background(T start, std::vector<Step> steps) {
    state_->value = start;
    std::thread([state = state_, value = std::move(start), steps = std::move(steps)]() mutable {
      for (const auto& step : steps) {
        step(value);
        const std::scoped_lock lock(state->mutex);
        state->value = value;
        state->done = &step == &steps.back();
      }
      state->changed.notify_all();
    }).detach();
  }

  /// What the steps that ended in time have made, and whether all did.
  std::pair<T, bool> get(Deadline deadline) const {
    std::unique_lock lock(state_->mutex);
    // A slice that takes far too long was spent suspended, and so were the steps. That time does not count.
    constexpr std::chrono::milliseconds slice(50);
    for (auto last = Deadline::clock::now(); !state_->changed.wait_for(lock, slice, [&] { return state_->done; });) {
      const auto now = Deadline::clock::now();
      if (now - last > 4 * slice) deadline += now - last;
      if (now >= deadline) break;
      last = now;
    }
    return {state_->value, state_->done};
  }

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable changed;
    T value;
    bool done = false;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace gpuvet::os
