// k-means. Weights are one a row, finite and not negative; an empty span means that all are 1.
#pragma once

#include "gbald/rows.hpp"

namespace gbald {

struct Clustering {
  std::vector<double> centres;  // (clusters, columns)
  std::vector<Index> clusters;  // The nearest centre of each row, with ties to the lower centre.
};

// Up to k of the rows, chosen by greedy k-means++, as a (clusters, columns) matrix. There are fewer
// when fewer distinct rows have any weight. It holds a float32 copy of the rows, so suits a sample.
std::vector<double> kmeans_start(const Rows& rows, std::span<const double> weights, Index k,
                                 std::uint64_t seed, Context& context);

// Up to `iterations` of Lloyd's algorithm from those centres. An empty cluster keeps its centre.
Clustering lloyd(const Rows& rows, std::span<const double> weights, std::vector<double> centres,
                 Index iterations, Context& context);

// Both steps, with the start chosen among a sample of the rows.
Clustering kmeans(const Rows& rows, Index k, Index iterations, std::uint64_t seed,
                  Context& context);

// The weighted sum of squared distances from the rows to their centres.
double inertia(const Rows& rows, std::span<const double> weights, const Clustering& clustering,
               Context& context);

}  // namespace gbald
