// Exact searches within a radius, and duplicates. A pair counts if its deciding squared distance is
// at most `squared_radius`.
#pragma once

#include <optional>

#include "gbald/rows.hpp"

namespace gbald {

// A matrix in compressed sparse rows. Query q has the entries from starts[q] to starts[q + 1].
struct NearPairs {
  std::vector<Index> starts;
  std::vector<std::int32_t> rows;  // Ascending within a query.
  std::vector<double> squared_distances;
};

// All rows within the radius of each query, or nothing if there are more than `most_pairs` pairs.
std::optional<NearPairs> pairs_within(const Rows& rows, const Rows& queries, double squared_radius,
                                      Index most_pairs, Context& context);

// For each query, the lowest row within the radius, or -1.
std::vector<Index> first_within(const Rows& rows, const Rows& queries, double squared_radius,
                                Context& context);

// Goes through the rows in order, and keeps each unless a kept row is within the radius. Returns,
// for each row, the lowest such kept row, which for a kept row is itself.
std::vector<Index> find_originals(const Rows& rows, double squared_radius, Context& context);

}  // namespace gbald
