// Which queries must be compared with which rows.
#pragma once

#include "../groups.hpp"
#include "sides.hpp"

namespace gbald {

// Cuts the rows into cells around k-means centres, and rules out whole cells for each query.
//
// Take a query x whose nearest centre is a, and a row y in the cell of centre b. The function
// f(z) = (|z - a|^2 - |z - b|^2) / (2 |a - b|) is the position of z along the line from a to b, so
// |x - y| >= f(y) - f(x). With the least f(y) of the cell, that is a bound for all its rows.
//
// Small searches, other metrics, and data on which this rules out little get a single cell.
class Visits {
 public:
  Visits(const Side& rows, const Side& queries, Context& context);

  Index cell_count() const { return cell_count_; }
  // The ascending rows of a cell.
  std::span<const Index> rows(Index cell) const { return members_[cell]; }
  // The queries in [begin, end) that may have a neighbour in a cell.
  std::vector<Index> visitors(Index cell, Index begin, Index end) const;

 private:
  bool make_cells(const Side& rows, const Side& queries, Context& context);

  Index cell_count_ = 1, words_ = 0;
  Groups members_;
  Buffer<std::uint64_t> marks_;  // For each cell, one bit a query. Empty with a single cell.
};

}  // namespace gbald
