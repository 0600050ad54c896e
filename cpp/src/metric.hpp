// The distance that decides exact searches, under every metric.
#pragma once

#include "gbald/rows.hpp"
#include "support.hpp"

namespace gbald {

// Throws unless both matrices have the same columns and metric.
void require_comparable(const Rows& a, const Rows& b);

// One row, from which distances to other rows are measured. The result depends only on the values
// of the two rows: not on how they are stored, nor on the machine.
class Point {
 public:
  // `rows` must outlive the point's use.
  void set(const Rows& rows, Index row) {
    rows_ = &rows;
    row_ = row;
    is_loaded_ = false;
  }

  // The row in float64. It is converted when first needed, which bits and bytes never are.
  const double* values();

  double squared_distance(const Rows& others, Index i) {
    if (others.is_euclidean()) return others.squared_distance(values(), i);
    const double distance = summed_distance(others, i);
    return distance * distance;
  }

  // Writes the squared distance to each of the `listed` rows.
  void squared_distances(const Rows& others, std::span<const Index> listed, double* out);

 private:
  double summed_distance(const Rows& others, Index i);

  const Rows* rows_ = nullptr;
  Index row_ = 0;
  bool is_loaded_ = false;
  Buffer<double> values_;
};

// Asks for the start of a row that is about to be read out of order; the processor does the rest.
inline void prefetch_row(const Rows& rows, Index i) {
  const bool packed = rows.form() == Form::bits;
  const auto* start = static_cast<const char*>(packed ? rows.bits(i) : rows.address(i));
  const Index bytes = std::min<Index>(packed ? 8 * rows.bit_words() : rows.row_bytes(), 512);
  for (Index at = 0; at < bytes; at += 64) __builtin_prefetch(start + at);
}

}  // namespace gbald
