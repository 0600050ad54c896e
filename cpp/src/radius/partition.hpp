// Cells of rows, and the cells in which each query may have a neighbour.
#pragma once

#include <bit>

#include "sides.hpp"

namespace gbald {

// Cuts the rows into cells around k-means centres, and rules out whole cells for each query.
//
// Take a query x whose nearest centre is a, and a row y in the cell of centre b. The function
// f(z) = (|z - a|^2 - |z - b|^2) / (2 |a - b|) is the position of z along the line from a to b, so
// |x - y| >= f(y) - f(x). With the least f(y) of the cell, that is a bound for all its rows.
//
// The bound also holds for any part of the rows, so one partition serves many searches. Rows and
// queries are therefore named by Side::number.
class Partition {
 public:
  // How many cells suit a search among this many rows and queries. Zero means none.
  static Index count_for(Index rows, Index queries);

  Partition() = default;
  // `meetings` is the number of rows that a query would be compared with if there were no cells.
  Partition(const Side& rows, const Side& queries, Index meetings, Context& context);

  // How many cells were tried, even if they were of no use.
  Index count() const { return count_; }
  // False for small searches, other metrics, and data on which cells rule out little.
  bool is_useful() const { return !marks_.empty(); }
  Index cell_of(Index row) const { return cell_of_[row]; }

  // Calls visit(cell) for each cell that is not ruled out for the query.
  template <class Visit>
  void each_cell(Index query, Visit visit) const {
    for (Index w = 0; w < words_; ++w) {
      for (std::uint64_t word = marks_[query * words_ + w]; word; word &= word - 1) {
        visit(64 * w + std::countr_zero(word));
      }
    }
  }

 private:
  void cut(const Side& rows, const Side& queries, Context& context);

  Index count_ = 0, words_ = 0;
  Buffer<std::uint16_t> cell_of_;
  Buffer<std::uint64_t> marks_;  // For each query, one bit a cell.
};

}  // namespace gbald
