// Written by `make refit`. Each row has a name from cost_model.hpp, its weight for narrow elements, and that for wide
// ones.
#pragma once

#include "cost_model.hpp"

namespace axisflip::detail {

constexpr Model fitted_model = model_of({
    {weight::base, 0.954, 0.956},
    {weight::input_block, 0.0335, 0.0165},
    {weight::output_block, 0.0217, 0.0541},
    {weight::split_fetch, 0.0569, 0.0201},
    {weight::short_input, 0, 0.0575},
    {weight::short_output, 0.00721, 0.0132},
    {weight::partial_sector, 0.489, 0.24},
    {weight::shared_sector, 0.285, 0.276},
    {weight::partial_word, 0.573, 1.67},
    {weight::overlap, 0.0363, 0.0227},
    {weight::idle_words, 0.0193, 0.0123},
    {weight::tile_size, 0.0201, 0},
    {weight::crowding, 0.107, 0.106},
    {weight::chunk, 1.92, 1.34},
    {weight::word, 0.613, 0.524},
    {weight::element, 0.0795, 0.241},
    {weight::table_lookup, 0.065, 0},
    {weight::patch, 146, 0},
    {weight::patch_row, 22.6, 0},
    {weight::input_row, 0.892, 1.8},
    {weight::output_row, 0, 0},
    {weight::column, 0.67, 1.24},
    {weight::column_axis, 0.38, 0},
    {weight::row_end, 1.73, 0},
    {weight::thread, 6.25, 2.89},
    {weight::locating, 0.304, 0.405},
    {weight::idle_warps, 0.123, 0.224},
    {weight::latency, 0.357, 0.515},
    {weight::axis_latency, 0.216, 0.176},
    {weight::store_latency, 0.221, 0},
});

}  // namespace axisflip::detail
