// Both sides of a tile under the metrics that sum a gap for each column (metric.cpp).
//
// Rows are stored as bits, bytes or float64, whichever the frame chose. The sums lose no digits, so
// a tile's values are right to float32 rounding and none has to be computed again.
#pragma once

#include "gbald/rows.hpp"
#include "simd/table.hpp"
#include "support.hpp"

namespace gbald {

class SummedPanels {
 public:
  SummedPanels(Form form, Index columns);

  // Stores the listed rows as the columns from `first` on, and forgets any later ones.
  void set(Index first, const Rows& rows, std::span<const Index> listed);

 private:
  friend class SummedStrip;
  void set_words(Index first, const Rows& rows, std::span<const Index> listed);
  void set_planes(Index first, const Rows& rows, std::span<const Index> listed);

  Form form_;
  Index words_;
  Buffer<std::uint64_t> values_, scratch_;
  Buffer<std::uint32_t> planes_;
  Buffer<double> sums_;
  Buffer<float> ones_;
};

class SummedStrip {
 public:
  SummedStrip(Form form, Index columns);

  // Stores row i as row r of the strip.
  void set(Index r, const Rows& rows, Index i);
  // Adds the two sides to a tile whose other fields are set, runs it, and returns its hit count.
  Index run(simd::SumTile tile, const SummedPanels& panels) const;

 private:
  Form form_;
  Index words_, stride_;
  Buffer<std::uint64_t> values_;
  Buffer<std::uint32_t> ones_;
  double sums_[simd::strip_rows]{};
  Index listed_ones_[simd::strip_rows]{};
};

}  // namespace gbald
