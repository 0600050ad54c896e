// Coverage on a neighbour graph, for problems too large for all their pairs.
#pragma once

#include "gbald/coverage.hpp"

namespace gbald {

// A target, and the kernel's value between it and some candidate.
struct Pair {
  std::uint32_t target;
  float value;
};

// Sets `covered` to the kernel's value between each target and a centre that is about its nearest.
void cover_roughly(const CoverageProblem& problem, std::span<float> covered, Context& context);

// For each candidate, the ascending targets that count it among their neighbours and that it would
// cover beyond `covered`. Only a candidate that is its own `first` copy has any.
std::vector<std::vector<Pair>> neighbor_pairs(const CoverageProblem& problem,
                                              std::span<const Index> first,
                                              std::span<const float> covered, Context& context);

// Joins the pairs of each item's rows, and keeps the largest value for each target.
std::vector<std::vector<Pair>> pairs_of_items(const CoverageProblem& problem,
                                              std::span<const Index> first,
                                              const std::vector<std::vector<Pair>>& of_rows,
                                              Context& context);

}  // namespace gbald
