#include "nearest.hpp"

namespace gbald {
namespace {

// Rows for which 8 bits leave more centres than this are bounded again in float32.
constexpr std::size_t most_rounded_contenders = 6;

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
    contenders_.resize(centres_.size());
    std::size_t count = 0;
    for (Index c = 0; c < centres_.size(); ++c) {
      contenders_[count] = c;
      if (lowers[c] <= upper) ++count;
    }
    if (count > most) return false;
    squares_.resize(count);
    point_.set(rows_, row);
    point_.squared_distances(centres_, {contenders_.data(), count}, squares_.data());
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

}  // namespace

NearestCentres::NearestCentres(const Rows& rows, const Frame& frame, Index centres, Index rounds,
                               Context& context)
    : rows_(rows), frame_(frame), context_(context) {
  // About half of the rows are assigned again in a round. Narrow rows gain too little.
  const Index meetings = round_up(centres, simd::max_lanes) * (rounds + 1) / 2;
  if (rows.columns() < 64 || !rounding_pays(rows.columns(), meetings)) return;
  rounded_.emplace(rows.size(), rows.columns());
  context.blocks(rows.size(), grain(rows.columns()), [&](Index begin, Index end) {
    Buffer<float> placed(row_stride(rows.columns()), 0.0f);
    for (Index i = begin; i < end; ++i) {
      rounded_->set(i, placed.data(), frame.place(rows, i, placed.data()).slack == infinity32);
    }
  });
}

void NearestCentres::find(std::span<const Index> listed, const Rows& centres,
                          const Report& report) const {
  Panels panels(frame_);
  if (rounded_) panels.always_round();
  panels.assign(centres, 0, centres.size());
  const Index block = (rounded_ ? 8 : 2) * frame_.tile_grain(centres.size());
  context_.blocks(Index(listed.size()), block, [&](Index begin, Index end) {
    Judge judge(rows_, frame_, centres, report);
    std::span<const Index> open = listed.subspan(begin, end - begin);
    std::vector<Index> undecided;
    if (rounded_) {
      RoundedRows::Bounds bounds(*rounded_, panels.rounded(), centres.size());
      for (std::size_t i = 0; i < open.size(); i += strip_rows) {
        bounds.compute(open.subspan(i));
        for (Index r = 0; r < strip_rows && i + r < open.size(); ++r) {
          const auto upper_of = [&](Index c) { return bounds.upper(r, c); };
          if (!judge.decide(open[i + r], bounds.lowers(r), upper_of, most_rounded_contenders)) {
            undecided.push_back(open[i + r]);
          }
        }
      }
      open = undecided;
    }
    Strip strip(frame_, rows_);
    for (std::size_t i = 0; i < open.size(); i += strip_rows) {
      strip.load(open.subspan(i));
      float* lowers = strip.lower_bounds(panels);
      for (Index r = 0; r < strip.size(); ++r, lowers += strip.stride()) {
        const auto upper_of = [&](Index c) {
          return frame_.upper(lowers[c], strip.slack(r) + panels.slack(c));
        };
        judge.decide(strip.row(r), lowers, upper_of, centres.size());
      }
    }
  });
}

}  // namespace gbald
