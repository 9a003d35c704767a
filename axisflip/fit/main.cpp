// Refits the planner's model to a GPU. `make refit` runs its steps, and axisflip/docs/gpu.md describes them.
#include <iomanip>
#include <iostream>
#include <span>

#include "fitted_weights.hpp"
#include "fitting.hpp"
#include "shapes.hpp"
#include "timing.hpp"

namespace axisflip::fit {
namespace {

constexpr const char* usage =
    R"(usage: axisflip_fit time SEED COUNT > TIMES    times every tile of COUNT shapes of each element size
       axisflip_fit fit < TIMES > HEADER       finds the weights, and scores them on standard error
       axisflip_fit draw SEED COUNT > CASES    writes new shapes as a case file
)";

/// In the order of cost_model.hpp.
constexpr std::array weight_names{"base",         "input_block",    "output_block",  "split_fetch",  "short_input",
                                  "short_output", "partial_sector", "shared_sector", "partial_word", "overlap",
                                  "idle_words",   "tile_size",      "crowding",      "chunk",        "word",
                                  "element",      "table_lookup",   "patch",         "patch_row",    "input_row",
                                  "output_row",   "column",         "column_axis",   "row_end",      "thread",
                                  "locating",     "idle_warps",     "latency",       "axis_latency", "store_latency"};
static_assert(weight_names.size() == detail::weight::count);

void print_cases(unsigned seed, int count) {
  std::mt19937 random(seed);
  for (int number = 0; number < count; ++number) {
    const auto layout = draw_shape(number, 190e6, random);
    const auto rank = std::ssize(layout.shape);
    std::cout << rank;
    for (auto axis = rank; axis-- > 0;) std::cout << ' ' << layout.shape[axis];
    for (auto axis = rank; axis-- > 0;) std::cout << ' ' << rank - 1 - layout.axes[axis];
    std::cout << '\n';
  }
}

void print_weights(const Measurements& measurements) {
  // The score is of shapes that its weights have not seen. Kinds of shape take turns, so each part has all of them.
  Measurements seen;
  Measurements unseen;
  for (size_t number = 0; number < measurements.series.size(); ++number)
    (number % 3 == 2 ? unseen : seen).series.push_back(measurements.series[number]);
  const auto trial = fit_model(seen, detail::fitted_model);
  std::cerr << "Shares of a copy on a third of the shapes, which the fit left out (worst in brackets)\n"
            << "Bytes  present weights  new weights    fastest tile\n"
            << std::fixed << std::setprecision(3);
  for (const size_t size : element_sizes) {
    const auto before = score(unseen, detail::fitted_model, size);
    const auto after = score(unseen, trial, size);
    std::cerr << size << "      " << before.chosen << " (" << before.worst_chosen << ")    " << after.chosen << " ("
              << after.worst_chosen << ")  " << after.fastest << '\n';
  }

  std::cout << "// Written by `make refit`. Each row has a name from cost_model.hpp, its weight for narrow elements, "
               "and that "
               "for wide\n// ones.\n#pragma once\n\n#include \"cost_model.hpp\"\n\n"
            << "namespace axisflip::detail {\n\nconstexpr Model fitted_model = model_of({\n"
            << std::setprecision(3);
  const auto model = fit_model(measurements, trial);
  for (size_t name = 0; name < weight_names.size(); ++name)
    std::cout << "    {weight::" << weight_names[name] << ", " << model.narrow[name] << ", " << model.wide[name]
              << "},\n";
  std::cout << "});\n\n}  // namespace axisflip::detail\n";
}

int run(std::span<char*> words) {
  const std::string command = words.empty() ? "" : words[0];
  if (command == "fit" && words.size() == 1) {
    print_weights(read(std::cin));
  } else if (command == "time" && words.size() == 3) {
    write(std::cout, time_tiles(std::stoi(words[1]), std::stoi(words[2])));
  } else if (command == "draw" && words.size() == 3) {
    print_cases(std::stoi(words[1]), std::stoi(words[2]));
  } else {
    std::cerr << usage;
    return 2;
  }
  return 0;
}

}  // namespace
}  // namespace axisflip::fit

int main(int count, char** words) {
  try {
    return axisflip::fit::run({words + 1, words + count});
  } catch (const std::exception& error) {
    std::cerr << "axisflip_fit: " << error.what() << '\n';
    return 1;
  }
}
