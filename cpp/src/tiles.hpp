// The tile engine: float32 squared distances by matrix product, feeding a reduction.
//
// |a - b|^2 = |a|^2 + |b|^2 - 2 a.b is fast but loses digits to cancellation. So rows are first
// centred and scaled in a Frame, and every value comes with a bound on its error:
//
//   Strip::filter()     reports the pairs whose lower bound is within a limit. Exact searches
//                       decide among those few with Point::squared_distance().
//   Strip::distances()  writes all values, and redoes in float64 those that lost too many digits.
//
// Where few pairs pass, filter() first rules most of them out by an 8-bit product (rounded.hpp).
//
// The other metrics have tiles of their own behind the same calls (summed.hpp), so the engines that
// use this file need not know the metric.
//
// One side is packed once into Panels, which should fit the L2 cache; the other streams past in
// Strips of eight rows and is never copied whole. A pair's value does not depend on its place in
// a tile, so blocks and threads do not change results.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>

#include "gbald/rows.hpp"
#include "metric.hpp"
#include "rounded.hpp"
#include "simd/table.hpp"
#include "summed.hpp"
#include "support.hpp"

namespace gbald {

using simd::Hit;
using simd::strip_rows;

// How the rows of a tile are placed: an origin among them, a power of two that brings them near
// unit size, their metric, and the form in which they are stored.
class Frame {
 public:
  // `others` are the matrices that the rows will be compared with.
  explicit Frame(const Rows& rows, std::initializer_list<const Rows*> others = {});
  // A Euclidean frame at `origin` whose scale suits the rows.
  Frame(const Rows& rows, const double* origin);

  Index columns() const { return Index(origin_.size()); }
  Metric metric() const { return metric_; }
  bool is_euclidean() const { return metric_ == Metric::euclidean; }
  Form form() const { return form_; }
  const double* origin() const { return origin_.data(); }
  double factor() const { return factor_; }
  // The error of a tile value is at most this share of the sum of both squared lengths.
  float error() const { return error_; }

  // A squared distance in the frame's units, rounded up.
  float limit(double squared_distance) const;
  // The same, rounded down.
  float floor(double squared_distance) const;
  // The upper bound of a pair, from its lower bound and the sum of the slacks of its two rows.
  float upper(float lower, float slack) const { return lower * stretch_ + slack; }

  // How many rows make Panels that fit the cache.
  Index panel_rows() const;
  // The same for Panels that filter that many rows. Rounded ones hold more.
  Index filter_rows(Index visitors) const;
  // Rows to a task when each meets `others` rows in tiles; a multiple of strip_rows.
  Index tile_grain(Index others) const;

  struct Terms {
    float length;  // The squared length; 0 for a row too far out for float32.
    float lower;   // Its share of a lower bound ...
    float slack;   // ... and of the gap to an upper bound; infinite for a row too far out.
    float doubt;   // A value below the sum of two doubts has lost too many digits.
  };
  // Writes row i in the frame's coordinates; zeros for a row too far out.
  Terms place(const Rows& rows, Index i, float* out) const;

 private:
  void fit_scale(const std::vector<double>& sample);

  std::vector<double> origin_;
  std::vector<float> origin32_;  // Empty unless float32 can do the centring exactly as well.
  Metric metric_ = Metric::euclidean;
  Form form_ = Form::floats;
  double factor_ = 1;
  float error_ = 0, stretch_ = 1;
};

// Frame::filter_rows() for Euclidean rows, for estimates of cost.
Index filter_rows(Index columns, Index visitors);

// The packed side of a tile: its columns.
class Panels {
 public:
  explicit Panels(const Frame& frame);

  Index size() const { return Index(sources_.size()); }
  // Empties the panels, and says how many rows filter() will pass by each later filling. Enough of
  // them repay a rounded copy.
  void expect(Index visitors);
  // Makes later fillings keep a rounded copy, for a caller that has rounded its own rows.
  void always_round() { rounds_ = true; }
  const RoundedPanels& rounded() const { return rounded_; }
  // `rows` must outlive the panels.
  void append(const Rows& rows, Index i);
  void assign(const Rows& rows, Index begin, Index end);
  void assign(const Rows& rows, std::span<const Index> listed);

  Index row(Index column) const { return sources_[column].row; }
  float slack(Index column) const { return slack_[column]; }
  const float* slacks() const { return slack_.data(); }
  double squared_distance(Point& point, Index column) const {
    return point.squared_distance(*sources_[column].rows, sources_[column].row);
  }

  // For filter(): a pair is also reported if it is within its column's limit. At first none is.
  float* limits() { return limits_.data(); }

 private:
  friend class Strip;
  struct Source {
    const Rows* rows;
    Index row;
  };
  void pack(const Rows& rows, std::span<const Index> listed);
  void pack_floats(const Rows& rows, Index first);

  const Frame& frame_;
  std::vector<Source> sources_;
  Buffer<float> values_, scratch_, length_, lower_, slack_, doubt_, limits_;
  bool rounds_ = false;
  RoundedPanels rounded_;
  std::optional<SummedPanels> summed_;
};

// The streamed side of a tile: up to eight rows.
class Strip {
 public:
  // With `rounded`, which holds the same rows, a row is read in full only if some pair of it
  // passes.
  Strip(const Frame& frame, const Rows& rows, const RoundedRows* rounded = nullptr);

  // Takes the first eight rows of [begin, end), or of `listed`; the next eight are prefetched.
  void load(Index begin, Index end);
  void load(std::span<const Index> listed);

  Index size() const { return size_; }
  Index row(Index r) const { return rows_at_[r]; }
  // Known once the row has a value or a hit.
  float slack(Index r) const { return slack_[r]; }
  // Row r, for the deciding distance.
  Point& point(Index r) { return points_[r]; }

  // For filter(): each row's limit. load() sets them so that no pair passes.
  float* limits() { return limits_; }

  // The pairs among columns [begin, end) whose lower bound, the hit's value, is within a limit.
  // A pair whose true value is beyond both limits may be left out.
  // Hits count columns from `begin`, which must be a multiple of simd::max_lanes.
  std::span<const Hit> filter(const Panels& panels, Index begin, Index end);
  std::span<const Hit> filter(const Panels& panels) { return filter(panels, 0, panels.size()); }

  // Every pair's lower bound, in rows of stride().
  float* lower_bounds(const Panels& panels);
  // Squared distances in the frame's units, to about 1e-4 of their size, in rows of stride().
  float* distances(const Panels& panels);
  // -2 times the dot products of the placed rows, likewise.
  float* products(const Panels& panels);
  Index stride() const { return out_stride_; }

 private:
  void place(Index r);
  void place_all();
  void make_room(Index columns, bool store);
  simd::Tile tile(const Panels& panels, Index begin, Index end, bool store);
  Index run_summed(const Panels& panels, Index begin, Index end, bool store, double share);

  const Frame& frame_;
  const Rows& rows_;
  const RoundedRows* const kept_;
  bool is_placed_[strip_rows]{};
  Index size_ = 0, stride_, out_stride_ = 0;
  Index rows_at_[strip_rows];
  const void* upcoming_[strip_rows];
  Index upcoming_bytes_ = 0;
  float length_[strip_rows]{}, lower_[strip_rows]{}, slack_[strip_rows]{}, doubt_[strip_rows]{},
      limits_[strip_rows]{};
  Buffer<float> values_, out_, zeros_;
  Point points_[strip_rows];
  Buffer<Hit> hits_;
  RoundedStrip rounded_;
  std::optional<SummedStrip> summed_;
};

// All rows, placed in the frame and rounded.
RoundedRows round_rows(const Rows& rows, const Frame& frame, bool for_strip, Context& context);

}  // namespace gbald
