// Nearest neighbours and knight's-tour scores.
#pragma once

#include "gbald/rows.hpp"

namespace gbald {

enum class Method {
  tree,
  brute,
  exact,        // Either, or brute force on a projection: the fastest, by probing the data.
  approximate,  // An inverted file, calibrated on a sample.
  automatic,    // Exact, unless that would be quadratic on more than exact_rows rows.
};

inline constexpr Index exact_rows = 50'000;

// Writes (queries, k) rows and their distances, ascending, with ties to the lower row. With null
// `queries`, each row is a query and not its own neighbour. Squared distances are the ones that
// decided, so results from several blocks of rows can be merged by them.
void knn(const Rows& rows, const Rows* queries, Index k, Method method, std::uint64_t seed,
         Index* indices, double* distances, Context& context, bool squared = false);

// Writes sum(d^2) / sum(d) over each row's k nearest other rows, or 0 if all are at distance 0.
void tour_scores(const Rows& rows, Index k, Method method, std::uint64_t seed, double* scores,
                 Context& context);

}  // namespace gbald
