// The two sides of a radius search, each with a coarse version that rules most pairs out.
#pragma once

#include <optional>

#include "../neighbors/projection.hpp"

namespace gbald {

struct Side {
  Rows exact;
  // The projections of the rows on a few directions, or else the rows themselves.
  Rows coarse;
  // For each query, the largest coarse squared distance of a pair that is within the radius.
  std::vector<double> reaches;
  double squared_radius;
  // Where the rows stand in the side that they were first taken from. Empty in that side itself.
  std::vector<Index> numbers;

  Index size() const { return exact.size(); }
  Index number(Index i) const { return numbers.empty() ? i : numbers[i]; }
  // The listed rows must ascend.
  Side take(std::span<const Index> listed) const;
  // The same side, with the exact rows as its coarse ones.
  Side unprojected() const;
};

// Projects wide Euclidean rows if a probe shows that few pairs are near in the projection alone.
class Sides {
 public:
  // With null `queries`, the rows are the queries. Both matrices must outlive this.
  Sides(const Rows& rows, const Rows* queries, double squared_radius, Context& context);

  const Side& rows() const { return rows_; }
  const Side& queries() const { return queries_; }

 private:
  const Search search_;
  std::optional<Projection> projection_;
  Side rows_, queries_;
};

}  // namespace gbald
