// The table of GPU models that `gpuvet list --gpus` prints.
#pragma once

#include "base/table.hpp"

namespace gpuvet::render {

/// The atlas, a row for each product. `whole` adds the columns for which a screen has no room.
Table atlas_table(bool whole);

}  // namespace gpuvet::render
