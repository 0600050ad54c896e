#include "nearest.hpp"

#include <bit>
#include <cstring>

namespace gbald {
namespace {

// Rows for which 8 bits leave more centres than this are bounded again in float32.
constexpr std::size_t most_rounded_contenders = 6;
// With more columns, the product of one pair of rounded rows may overflow.
constexpr Index most_rounded_columns = 60'000;

// One thread's decisions.
class Judge {
 public:
  Judge(const Rows& rows, const Frame& frame, const Rows& centres,
        const NearestCentres::Report& report)
      : rows_(rows), frame_(frame), centres_(centres), report_(report) {}

  // Reports a row's nearest centre, given lower bounds for all centres and upper_of(centre).
  // Returns false instead if more than `most` centres would have to be measured.
  template <class UpperOf>
  bool decide(Index row, float* lowers, UpperOf upper_of, std::size_t most) {
    const auto [least, second, likeliest] = simd::active().two_smallest(lowers, centres_.size());
    const float upper = upper_of(likeliest);
    if (second > upper) {
      report_(row, likeliest, upper, lowers);
      return true;
    }
    prefetch_row(rows_, row);
    contenders_.clear();
    for (Index c = 0, k = centres_.size(); c < k; ++c) {
      if (lowers[c] <= upper) contenders_.push_back(c);
    }
    const std::size_t count = contenders_.size();
    if (count > most) return false;
    squares_.resize(count);
    point_.set(rows_, row);
    point_.squared_distances(centres_, contenders_, squares_.data());
    for (std::size_t i = 0; i < count; ++i) lowers[contenders_[i]] = frame_.floor(squares_[i]);
    const auto nearest = std::min_element(squares_.begin(), squares_.end());
    report_(row, contenders_[nearest - squares_.begin()], frame_.limit(*nearest), lowers);
    return true;
  }

 private:
  const Rows& rows_;
  const Frame& frame_;
  const Rows& centres_;
  const NearestCentres::Report& report_;
  Point point_;
  std::vector<Index> contenders_;
  std::vector<double> squares_;
};

// Marks the bounds that are at most `upper`, writes the squares of all, and counts the marks.
Index mark_open(const float* __restrict bounds, float upper, Index k,
                std::uint8_t* __restrict marks, float* __restrict squares) {
  int count = 0;
  for (Index c = 0; c < k; ++c) count += marks[c] = bounds[c] <= upper;
  for (Index c = 0; c < k; ++c) squares[c] = bounds[c] * bounds[c];
  return count;
}

// Each of these three steps reports some of the listed rows, and returns the others.

// Rows whose known bounds leave few centres open meet only those, one by one.
std::vector<Index> meet_open_centres(std::span<const Index> listed, const RoundedRows& rows,
                                     const RoundedRows& centres, Index k,
                                     const NearestCentres::Known& known, Judge& judge) {
  std::vector<Index> left;
  Buffer<float> lowers(round_up(k, simd::max_lanes), 0.0f);
  std::vector<std::uint8_t> marks(round_up(k, 8));
  for (std::size_t at = 0; at < listed.size(); ++at) {
    if (at + 2 < listed.size()) rows.prefetch(listed[at + 2]);
    const Index row = listed[at];
    float* const squares = lowers.data();
    std::uint8_t* const is_open = marks.data();
    const Index count = mark_open(&known.lowers[row * k], known.uppers[row], k, is_open, squares);
    is_open[known.own[row]] = true;
    if (count > k / 4) {  // A tile is about four times as fast for each pair.
      left.push_back(row);
      continue;
    }
    for (Index first = 0; first < k; first += 8) {
      std::uint64_t eight;
      std::memcpy(&eight, is_open + first, 8);
      for (; eight; eight &= eight - 1) {
        const Index c = first + std::countr_zero(eight) / 8;
        squares[c] = rows.lower(row, centres, c);
      }
    }
    const auto upper_of = [&](Index c) { return rows.upper(row, centres, c, squares[c]); };
    if (!judge.decide(row, squares, upper_of, most_rounded_contenders)) left.push_back(row);
  }
  return left;
}

std::vector<Index> meet_in_bytes(std::span<const Index> listed, const RoundedRows& rows,
                                 const RoundedRows& centres, const Panels& panels, Judge& judge) {
  std::vector<Index> left;
  RoundedRows::Bounds bounds(rows, panels.rounded(), panels.size());
  for (std::size_t i = 0; i < listed.size(); i += strip_rows) {
    bounds.compute(listed.subspan(i));
    for (Index r = 0; r < strip_rows && i + r < listed.size(); ++r) {
      const Index row = listed[i + r];
      float* const lowers = bounds.lowers(r);
      const auto upper_of = [&](Index c) { return rows.upper(row, centres, c, lowers[c]); };
      if (!judge.decide(row, lowers, upper_of, most_rounded_contenders)) left.push_back(row);
    }
  }
  return left;
}

// This one leaves none.
void meet_in_floats(std::span<const Index> listed, const Rows& rows, const Frame& frame,
                    const Panels& panels, Judge& judge) {
  Strip strip(frame, rows);
  for (std::size_t i = 0; i < listed.size(); i += strip_rows) {
    strip.load(listed.subspan(i));
    float* lowers = strip.lower_bounds(panels);
    for (Index r = 0; r < strip.size(); ++r, lowers += strip.stride()) {
      const auto upper_of = [&](Index c) {
        return frame.upper(lowers[c], strip.slack(r) + panels.slack(c));
      };
      judge.decide(strip.row(r), lowers, upper_of, panels.size());
    }
  }
}

}  // namespace

NearestCentres::NearestCentres(const Rows& rows, const Frame& frame, Index centres, Index rounds,
                               Context& context)
    : rows_(rows), frame_(frame), context_(context) {
  // About half of the rows are assigned again in a round. Narrow rows gain too little.
  const Index meetings = round_up(centres, simd::max_lanes) * (rounds + 1) / 2;
  if (rows.columns() < 64 || rows.columns() > most_rounded_columns ||
      !rounding_pays(rows.columns(), meetings))
    return;
  rounded_ = round_rows(rows, frame, true, context);
}

void NearestCentres::find(std::span<const Index> listed, const Rows& centres, const Known& known,
                          const Report& report) const {
  Panels panels(frame_);
  std::optional<RoundedRows> rounded_centres;
  if (rounded_) {
    panels.always_round();
    rounded_centres = round_rows(centres, frame_, false, context_);
  }
  panels.assign(centres, 0, centres.size());
  const Index block = (rounded_ ? 8 : 2) * frame_.tile_grain(centres.size());
  context_.blocks(Index(listed.size()), block, [&](Index begin, Index end) {
    Judge judge(rows_, frame_, centres, report);
    std::vector<Index> left(listed.begin() + begin, listed.begin() + end);
    if (rounded_ && !known.lowers.empty()) {
      left = meet_open_centres(left, *rounded_, *rounded_centres, centres.size(), known, judge);
    }
    if (rounded_) left = meet_in_bytes(left, *rounded_, *rounded_centres, panels, judge);
    if (!left.empty()) meet_in_floats(left, rows_, frame_, panels, judge);
  });
}

}  // namespace gbald
