// Which queries must be compared with which rows in one search.
#pragma once

#include "../groups.hpp"
#include "partition.hpp"

namespace gbald {

// Groups the rows and queries by the partition's cells. Where that would save little, all rows are
// in a single cell, which every query visits.
class Visits {
 public:
  Visits(const Side& rows, const Side& queries, const Partition& partition, Context& context);

  Index cell_count() const { return cell_count_; }
  // The ascending rows of a cell.
  std::span<const Index> rows(Index cell) const { return members_[cell]; }
  // The queries in [begin, end) that may have a neighbour in a cell.
  std::vector<Index> visitors(Index cell, Index begin, Index end) const;

 private:
  bool use_cells(const Side& rows, const Side& queries, const Partition& partition,
                 Context& context);

  Index cell_count_ = 1, words_ = 0;
  Groups members_;
  Buffer<std::uint64_t> marks_;  // For each cell, one bit a query. Empty with a single cell.
};

}  // namespace gbald
