// k-means.
#pragma once

#include "gbald/rows.hpp"

namespace gbald {

struct Clustering {
  std::vector<double> centres;  // (clusters, columns)
  std::vector<Index> clusters;  // The nearest centre of each row.
};

// Up to `iterations` of Lloyd's algorithm from a greedy k-means++ start. There are fewer than k
// centres when there are fewer distinct rows.
Clustering kmeans(const Rows& rows, Index k, Index iterations, std::uint64_t seed,
                  Context& context);

// The sum of squared distances from the rows to their centres.
double inertia(const Rows& rows, const Clustering& clustering, Context& context);

}  // namespace gbald
