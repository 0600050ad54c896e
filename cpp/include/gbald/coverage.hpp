// Greedy weighted coverage.
#pragma once

#include <optional>

#include "gbald/allowance.hpp"
#include "gbald/picks.hpp"
#include "gbald/rows.hpp"

namespace gbald {

// How well a centre at distance d covers a row.
enum class Kernel {
  gaussian,    // exp(-d^2 / radius^2)
  likelihood,  // (1 - p) log p with p = radius / max(d, radius); needs a centre
  ball,        // 1 if d <= radius, else 0
  quadratic,   // -d^2 / radius^2, which is facility location; needs a centre
};

// These kernels are never above 0 and have no least value. The others are from 0 to 1.
constexpr bool needs_centre(Kernel kernel) {
  return kernel == Kernel::likelihood || kernel == Kernel::quadratic;
}

struct CoverageProblem {
  Rows targets;
  std::span<const double> weights;  // One a target, not negative.
  Rows candidates;
  Rows centres;  // They cover from the start.
  Kernel kernel;
  double radius;
  // Pairs that can still gain are kept, so that most steps need no distances.
  Index cache_bytes = Index{128} << 20;
  // All pairs are kept in 16 bits if they fit in this much, so that each is computed only once.
  Index matrix_bytes = Index{256} << 20;
  // Gains are those on a graph of near pairs, in near linear time. That suits a large problem with
  // a pick or a centre for every few targets.
  bool on_graph = false;
  // A budget for the candidates. Each step then takes the largest gain per cost that still fits.
  std::optional<Allowance> allowance = {};
  // If there are any, the candidates are items: item i has the rows of `candidates` from
  // item_starts[i] up to item_starts[i + 1], and covers a target as well as its nearest row does.
  // The picks and the budget then go by item.
  std::span<const Index> item_starts = {};
};

// Picks up to n candidates, each with the largest sum of weight * max(0, kernel - best kernel so
// far) over the targets, which is its score. Stops early once every gain is 0. eta is as in
// farthest_first().
Picks greedy_coverage(const CoverageProblem& problem, Index n, double eta, Context& context);

// The gain of each candidate, if the targets are also covered to those values of the kernel.
std::vector<double> coverage_gains(const CoverageProblem& problem, std::span<const float> covered,
                                   Context& context);

}  // namespace gbald
