// Which findings of an earlier run a later one clears.
#pragma once

#include "compare/profile.hpp"

namespace gpuvet::compare {

/// Takes out of `finding` the GPUs on which `later` repeated its test, at least as deeply. False once nothing is left.
bool outlasts(Finding& finding, const Profile& found_in, const Profile& later);

}  // namespace gpuvet::compare
