// The first stage of Strip::filter(): both sides of a tile, rounded to 8 bits.
//
// With x' and y' the rounded rows, |x - y| >= |x' - y'| - |x - x'| - |y - y'|. The errors are
// measured row by row and the integer product is exact, so the bound holds for any data. It is
// merely loose for some, such as rows with one huge value. The pairs that it cannot rule out get
// their float32 value one by one, so callers see the hits of a float32 tile.
#pragma once

#include <optional>

#include "simd/table.hpp"
#include "support.hpp"

namespace gbald {

// Floats from one placed row to the next: an odd number of cache lines, so that rows do not share
// a cache set.
inline Index row_stride(Index columns) { return 16 * (ceil_div(columns, 16) | 1); }

// Whether it is worth rounding a row that will meet that many others.
bool rounding_pays(Index columns, Index others);
// What Strip::filter() then spends on a pair, in the unit of costs.hpp.
double filtered_pair_cost(Index columns, Index others);
// The same where hardly any pair passes.
double ruled_out_pair_cost(Index columns, Index others);

class RoundedPanels {
 public:
  explicit RoundedPanels(Index depth) : depth_(depth) {}

  // Takes a placed row as that column; `far` if it is too far out for float32.
  void set(Index column, const float* row, bool far);
  // Makes columns [begin, end) ready, once they are set.
  void finish(Index begin, Index end);

 private:
  friend class RoundedRows;
  friend class RoundedStrip;
  Index depth_;
  Buffer<std::int32_t> words_, scratch_;
  Buffer<float> rows_, steps_, lengths_, errors_;
};

class RoundedRows;

class RoundedStrip {
 public:
  // For when the strip takes other rows.
  void forget() { is_current_ = false; }
  // Takes its rows from a matrix that is rounded already.
  void take(const RoundedRows& rows, std::span<const Index> listed);

  // Leaves the pairs that it cannot rule out in the tile's hits, without values, and returns their
  // number. It is given the slack of each row, and the panels' column at which the tile begins.
  // It declines a tile that float32 would filter faster. Each tile is a sample of the next: after
  // one in which too many pairs passed, it declines a few.
  std::optional<Index> filter(const simd::Tile& tile, const float* slacks,
                              const RoundedPanels& panels, Index begin);
  // Gives that many such pairs their float32 values, and returns how many are within a limit.
  static Index confirm(const simd::Tile& tile, const RoundedPanels& panels, Index begin,
                       Index count);

 private:
  bool is_current_ = false;
  Index to_decline_ = 0, pause_ = 0;
  Buffer<std::int32_t> words_;
  float steps_[simd::strip_rows]{}, lengths_[simd::strip_rows]{}, errors_[simd::strip_rows]{};
};

// A whole matrix in 8 bits, for rows that will meet many different panels.
class RoundedRows {
 public:
  // Rows that stream past are rounded `for_strip`, and those that they meet one by one are not.
  RoundedRows(Index size, Index depth, bool for_strip);

  // Takes a placed row, which is zero up to its stride; `far` if it is too far out for float32.
  void set(Index i, const float* row, bool far);
  void prefetch(Index i) const;
  const void* address(Index i) const { return &words_[i * stride_]; }

  // A lower bound on the squared distance from row i to row j of `others`.
  float lower(Index i, const RoundedRows& others, Index j) const;
  // The upper bound that goes with such a lower bound, or with one from Bounds.
  float upper(Index i, const RoundedRows& others, Index j, float lower) const;

  // Lower bounds from a strip of the rows to all columns of some panels.
  class Bounds {
   public:
    Bounds(const RoundedRows& rows, const RoundedPanels& panels, Index columns);

    // Takes the first eight of the listed rows; the next eight are prefetched.
    void compute(std::span<const Index> listed);
    float* lowers(Index r) { return &lowers_[r * stride_]; }

   private:
    const RoundedRows& rows_;
    const RoundedPanels& panels_;
    Index columns_, stride_;
    Buffer<std::int32_t> words_;
    Buffer<float> lowers_;
    float steps_[simd::strip_rows]{}, lengths_[simd::strip_rows]{}, errors_[simd::strip_rows]{};
  };

 private:
  friend class RoundedStrip;
  Index depth_, stride_;
  bool for_strip_;
  Buffer<std::int32_t> words_;
  Buffer<simd::Rounding> roundings_;
  // Unless for_strip_: a row of zeros as a strip holds it, and its product with each row.
  Buffer<std::int32_t> offsets_, offset_products_;
};

}  // namespace gbald
