// The cells of the inverted file.
#pragma once

#include "../groups.hpp"
#include "gbald/rows.hpp"

namespace gbald {

// The mean size of a cell. It does not grow with the pool, which keeps the search O(N log N).
inline constexpr Index cell_rows = 192;

// Made by k-means from the top down, so cells with close numbers tend to be close in space.
class Cells {
 public:
  Cells(const Rows& rows, std::uint64_t seed, Context& context);

  Index size() const { return Index(centres_.size()) / columns_; }
  Rows centres() const { return {centres_.data(), size(), columns_}; }

  // The nearest cell of each point.
  std::vector<Index> nearest(const Rows& points, Context& context) const;
  // For each cell, itself and then the count - 1 others whose centres are nearest.
  std::vector<Index> nearby(Index count, Context& context) const;

  std::vector<Index> cell_of;
  Groups members;

 private:
  void regroup();
  void reassign(const Rows& rows, Context& context);

  Index columns_;
  std::vector<double> centres_;
};

}  // namespace gbald
