// The reduction from tiles to k nearest neighbours.
#pragma once

#include "../tiles.hpp"
#include "search.hpp"

namespace gbald {

// The value of rank k, from 0. Quickselect whose partition has no branch on the data, which on
// such short lists is several times faster than std::nth_element. It overwrites `values`, which
// must have room_to_rank(size).
float value_of_rank(float* values, Index size, Index k);
constexpr Index room_to_rank(Index size) { return 3 * size + simd::max_lanes; }

// Sets the deciding distance from `point` to each neighbour's row.
void measure(const Rows& rows, Point& point, std::span<Neighbor> neighbors);

// For each of some queries, the rows that may be among its k nearest. Rows are appended until a
// list is full; then the k-th smallest upper bound becomes the query's limit, and rows whose
// lower bound is above it are dropped. Threads may work on different lists at once.
class Shortlists {
 public:
  // List i belongs to row i of `queries`, which must outlive this.
  Shortlists(const Frame& frame, const Rows& rows, const Rows& queries, Index k);

  float limit(Index list) const { return limits_[list]; }
  Index size(Index list) const { return sizes_[list]; }

  void offer(Index list, Index row, float lower, float slack) {
    if (lower > limits_[list]) return;
    entries_[list * capacity_ + sizes_[list]] = {lower, frame_.upper(lower, slack),
                                                 std::uint32_t(row)};
    if (++sizes_[list] == capacity_) shrink(list);
  }

  struct Scratch {
    Point point;
    Buffer<float> values;
    std::vector<Neighbor> neighbors, sorted;
  };

  // Offers all of the panels' rows to the lists of the strip's rows. It first sets each limit from
  // all of them, which is several times faster than filtering into a list that has no limit yet.
  void start(Strip& strip, const Panels& panels, Scratch& scratch);

  // Lists with the same key tend to hold the same rows.
  Index key(Index list) const;

  // The k nearest of the rows offered (or all, if fewer), ascending, decided in float64.
  std::span<const Neighbor> finish(Index list, Scratch& scratch);

 private:
  struct Entry {
    float lower, upper;
    std::uint32_t row;
  };
  void drop_distant(Index list);
  void shrink(Index list);

  const Frame& frame_;
  const Rows &rows_, &queries_;
  Index k_, capacity_;
  Buffer<Entry> entries_;
  Buffer<float> limits_;
  Buffer<std::uint32_t> sizes_;
};

}  // namespace gbald
