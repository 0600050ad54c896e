#include "tiles.hpp"

#include <cmath>
#include <cstring>
#include <utility>

namespace gbald {
namespace {

// Rows whose squared length in the frame is larger than this are only compared in float64.
constexpr float longest = 1e30f;
// Covers underflow in the float32 products.
constexpr float tiny = 1e-30f;
// distances() keeps a value that is at least this share of the two squared lengths.
constexpr float trusted_share = 0x1p-8f;

// Under the other metrics a tile's value, less this share of it, is a lower bound.
constexpr double summed_error = 0x1p-20;

std::vector<double> sample_values(const Rows& rows) {
  const Index count = std::clamp<Index>(rows.size() / 32, 3, 31);
  const std::vector<Index> sample = Random(0).spread(rows.size(), count);
  std::vector<double> values(sample.size() * rows.columns());
  for (std::size_t i = 0; i < sample.size(); ++i) rows.load(sample[i], &values[i * rows.columns()]);
  return values;
}

double median(std::vector<double>& values) {
  const auto middle = values.begin() + values.size() / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// With these, a tile that stores its values reports no hits.
constexpr float no_limits[strip_rows] = {-infinity32, -infinity32, -infinity32, -infinity32,
                                         -infinity32, -infinity32, -infinity32, -infinity32};

// Where even 96 rows would not fit, more of them at least spread the cost of placing a strip.
Index rows_in_cache(Index floats) {
  return 48 * (floats > 2000 ? 5 : std::clamp<Index>(3400 / floats, 2, 8));
}

using Four = float __attribute__((vector_size(16)));

// Writes -2 times four rows as four neighbouring lanes of a panel.
void interleave(const float* rows, Index depth, float* panel, Index lanes) {
  Index k = 0;
  for (; k + 4 <= depth; k += 4) {
    Four v[4];
    for (Index r = 0; r < 4; ++r) std::memcpy(&v[r], rows + r * depth + k, sizeof(Four));
    const Four a = __builtin_shufflevector(v[0], v[1], 0, 4, 1, 5);
    const Four b = __builtin_shufflevector(v[2], v[3], 0, 4, 1, 5);
    const Four c = __builtin_shufflevector(v[0], v[1], 2, 6, 3, 7);
    const Four d = __builtin_shufflevector(v[2], v[3], 2, 6, 3, 7);
    const Four turned[4] = {__builtin_shufflevector(a, b, 0, 1, 4, 5) * -2.0f,
                            __builtin_shufflevector(a, b, 2, 3, 6, 7) * -2.0f,
                            __builtin_shufflevector(c, d, 0, 1, 4, 5) * -2.0f,
                            __builtin_shufflevector(c, d, 2, 3, 6, 7) * -2.0f};
    for (Index j = 0; j < 4; ++j) std::memcpy(panel + (k + j) * lanes, &turned[j], sizeof(Four));
  }
  for (; k < depth; ++k) {
    for (Index r = 0; r < 4; ++r) panel[k * lanes + r] = -2 * rows[r * depth + k];
  }
}

}  // namespace

// The origin is a sample's median in each column. Outliers do not move it, and as a value of the
// data it moves exactly with a shift.
Frame::Frame(const Rows& rows, std::initializer_list<const Rows*> others)
    : origin_(rows.columns()), metric_(rows.metric()), form_(rows.form()) {
  for (const Rows* other : others) {
    require_comparable(rows, *other);
    form_ = std::max(form_, other->form());
  }
  if (!is_euclidean()) stretch_ = float(1 + 4 * summed_error);
  // These distances are counts or shares, which need no scaling.
  if (form_ != Form::floats || metric_ == Metric::hamming || metric_ == Metric::tanimoto) return;

  const std::vector<double> sample = sample_values(rows);
  std::vector<double> column(sample.size() / columns());
  for (Index c = 0; c < columns() && !column.empty(); ++c) {
    for (std::size_t i = 0; i < column.size(); ++i) column[i] = sample[i * columns() + c];
    origin_[c] = median(column);
  }
  fit_scale(sample);
}

Frame::Frame(const Rows& rows, const double* origin) : origin_(origin, origin + rows.columns()) {
  fit_scale(sample_values(rows));
}

void Frame::fit_scale(const std::vector<double>& sample) {
  std::vector<double> reaches;
  for (std::size_t at = 0; at < sample.size(); at += columns()) {
    double reach = 0;
    for (Index c = 0; c < columns(); ++c) {
      reach = std::max(reach, std::abs(sample[at + c] - origin_[c]));
    }
    if (reach > 0) reaches.push_back(reach);
  }
  // The cap keeps what underflows in the deciding float64 distance below `tiny`.
  if (!reaches.empty()) factor_ = std::ldexp(1.0, std::min(-std::ilogb(median(reaches)), 400));
  const auto is_float = [](double x) { return std::abs(x) < 1e30 && double(float(x)) == x; };
  if (is_float(factor_) && is_float(1 / factor_) &&
      std::all_of(origin_.begin(), origin_.end(), is_float)) {
    origin32_.assign(origin_.begin(), origin_.end());
  }
  // Rounding the rows costs 4 units, each column 1 in the product and 1/16 in the lengths, and the
  // last sums a few.
  error_ = float((1.1 * double(columns()) + 48) * 0x1p-24);
}

float Frame::limit(double squared_distance) const {
  const double scaled = squared_distance * factor_ * factor_;
  return scaled < 1e37 ? float(scaled) * (1 + 0x1p-21f) + tiny : infinity32;
}

float Frame::floor(double squared_distance) const {
  return float(std::min(squared_distance * factor_ * factor_, 1e36)) * (1 - 0x1p-21f) - tiny;
}

Frame::Terms Frame::place(const Rows& rows, Index i, float* out) const {
  const simd::Table& table = simd::active();
  const int dtype = int(rows.dtype());
  const float length =
      table.centre32[dtype] && !rows.is_unit() && !origin32_.empty()
          ? table.centre32[dtype](rows.address(i), origin32_.data(), float(factor_), columns(), out)
          : table.centre[dtype](rows.address(i), rows.scale(i), origin(), factor_, columns(), out);
  if (length <= longest && error_ < 0.08f) {
    const float error = length * error_ + tiny;
    return {length, length - error, 2 * error, length * trusted_share + tiny};
  }
  std::fill_n(out, columns(), 0.0f);
  return {0, -1e37f, infinity32, infinity32};
}

Index Frame::panel_rows() const {
  if (is_euclidean()) return rows_in_cache(columns());
  if (form_ == Form::bits) return 512 * std::clamp<Index>(8192 / columns(), 1, 4);
  return rows_in_cache(form_ == Form::bytes ? ceil_div(columns(), 4) : 2 * columns());
}

Index Frame::filter_rows(Index visitors) const {
  return is_euclidean() ? gbald::filter_rows(columns(), visitors) : panel_rows();
}

Index filter_rows(Index columns, Index visitors) {
  if (!rounding_pays(columns, visitors)) return rows_in_cache(columns);
  return std::max(rows_in_cache(columns), 48 * std::min<Index>(24'000 / columns, 32));
}

Index Frame::tile_grain(Index others) const {
  Index effort = columns();  // The columns of a Euclidean pair that takes as long.
  if (!is_euclidean()) {
    effort = form_ == Form::bits ? effort / 64 : form_ == Form::bytes ? effort / 2 : 4 * effort;
  }
  return round_up(grain((others + 32) * (effort + 16) / 16), strip_rows);
}

Panels::Panels(const Frame& frame) : frame_(frame), rounded_(frame.columns()) {
  if (frame.is_euclidean()) {
    scratch_.resize(4 * frame.columns());
  } else {
    summed_.emplace(frame.form(), frame.columns());
  }
}

void Panels::expect(Index visitors) {
  sources_.clear();
  rounds_ = frame_.is_euclidean() && rounding_pays(frame_.columns(), visitors);
}

void Panels::pack(const Rows& rows, std::span<const Index> listed) {
  const Index first = size(), padded = round_up(first + Index(listed.size()), simd::max_lanes);
  if (Index(length_.size()) < padded) {
    for (auto* terms : {&length_, &lower_, &slack_, &doubt_, &limits_}) terms->resize(padded, 0.0f);
  }
  for (const Index row : listed) sources_.push_back({&rows, row});
  std::fill(limits_.begin() + first, limits_.begin() + size(), -infinity32);
  if (summed_) {
    std::fill(slack_.begin() + first, slack_.begin() + size(), tiny);
    summed_->set(first, rows, listed);
  } else {
    pack_floats(rows, first);
  }
}

void Panels::pack_floats(const Rows& rows, Index first) {
  const Index depth = frame_.columns(), lanes = simd::active().lanes, count = size() - first;
  values_.resize(length_.size() * depth, 0.0f);
  for (Index column = first; column < first + count;) {
    const Index group = column % 4 == 0 && column + 4 <= first + count ? 4 : 1;
    float* const panel = &values_[column / lanes * lanes * depth + column % lanes];
    for (Index r = 0; r < group; ++r, ++column) {
      if (column + 8 < size()) prefetch_row(rows, row(column + 8));
      const Frame::Terms terms = frame_.place(rows, row(column), &scratch_[r * depth]);
      length_[column] = terms.length;
      lower_[column] = terms.lower;
      slack_[column] = terms.slack;
      doubt_[column] = terms.doubt;
      if (rounds_) rounded_.set(column, &scratch_[r * depth], terms.slack == infinity32);
    }
    if (group == 4) {
      interleave(scratch_.data(), depth, panel, lanes);
    } else {
      for (Index k = 0; k < depth; ++k) panel[k * lanes] = -2 * scratch_[k];
    }
  }
  if (rounds_) rounded_.finish(first, first + count);
}

void Panels::append(const Rows& rows, Index i) { pack(rows, {&i, 1}); }

void Panels::assign(const Rows& rows, Index begin, Index end) { assign(rows, range(begin, end)); }

void Panels::assign(const Rows& rows, std::span<const Index> listed) {
  sources_.clear();
  pack(rows, listed);
}

Strip::Strip(const Frame& frame, const Rows& rows, const RoundedRows* rounded)
    : frame_(frame), rows_(rows), kept_(rounded), stride_(row_stride(frame.columns())) {
  if (frame.is_euclidean()) {
    values_.resize(strip_rows * stride_, 0.0f);
  } else {
    summed_.emplace(frame.form(), frame.columns());
  }
}

void Strip::load(Index begin, Index end) {
  Index listed[2 * strip_rows];
  std::iota(listed, listed + 2 * strip_rows, begin);
  load({listed, std::size_t(std::min(end - begin, 2 * strip_rows))});
}

void Strip::load(std::span<const Index> listed) {
  size_ = std::min(Index(listed.size()), strip_rows);
  rounded_.forget();
  upcoming_bytes_ = 0;
  if (Index(listed.size()) > strip_rows) {
    upcoming_bytes_ = kept_ ? rows_.columns() : rows_.row_bytes();
    for (Index r = 0; r < strip_rows; ++r) {
      const Index next = listed[std::min<Index>(strip_rows + r, listed.size() - 1)];
      upcoming_[r] = kept_ ? kept_->address(next) : rows_.address(next);
      if (summed_) prefetch_row(rows_, next);
    }
  }
  std::fill_n(limits_, strip_rows, -infinity32);
  for (Index r = 0; r < size_; ++r) {
    rows_at_[r] = listed[r];
    points_[r].set(rows_, listed[r]);
    is_placed_[r] = false;
  }
  if (kept_) {
    rounded_.take(*kept_, listed.first(size_));
  } else {
    place_all();
  }
}

void Strip::place(Index r) {
  if (std::exchange(is_placed_[r], true)) return;
  if (summed_) {
    summed_->set(r, rows_, rows_at_[r]);
    slack_[r] = tiny;
    return;
  }
  const Frame::Terms terms = frame_.place(rows_, rows_at_[r], &values_[r * stride_]);
  length_[r] = terms.length;
  lower_[r] = terms.lower;
  slack_[r] = terms.slack;
  doubt_[r] = terms.doubt;
}

void Strip::place_all() {
  for (Index r = 0; r < size_; ++r) place(r);
}

void Strip::make_room(Index columns, bool store) {
  const Index padded = round_up(columns, simd::max_lanes);
  if (Index(hits_.size()) <= strip_rows * padded) hits_.resize(strip_rows * padded + 1);
  if (store) {
    out_stride_ = padded;
    if (Index(out_.size()) < strip_rows * padded) out_.resize(strip_rows * padded, 0.0f);
  }
}

// The values are that share of the squared distances.
Index Strip::run_summed(const Panels& panels, Index begin, Index end, bool store, double share) {
  make_room(end - begin, store);
  return summed_->run({.metric = frame_.metric(),
                       .scale = frame_.factor() * frame_.factor() * share,
                       .rows = size_,
                       .begin = begin,
                       .end = end,
                       .row_limits = limits_,
                       .column_limits = panels.limits_.data(),
                       .out = store ? out_.data() : nullptr,
                       .out_stride = out_stride_,
                       .hits = hits_.data()},
                      *panels.summed_);
}

simd::Tile Strip::tile(const Panels& panels, Index begin, Index end, bool store) {
  if (store) place_all();
  make_room(end - begin, store);
  return {.strip = values_.data(),
          .stride = stride_,
          .rows = size_,
          .panels = panels.values_.data() + begin * frame_.columns(),
          .columns = end - begin,
          .depth = frame_.columns(),
          .row_terms = store ? length_ : lower_,
          .column_terms = (store ? panels.length_ : panels.lower_).data() + begin,
          .row_limits = store ? doubt_ : limits_,
          .column_limits = (store ? panels.doubt_ : panels.limits_).data() + begin,
          .out = store ? out_.data() : nullptr,
          .out_stride = out_stride_,
          .hits = hits_.data(),
          .upcoming = {upcoming_, std::exchange(upcoming_bytes_, 0)}};
}

std::span<const Hit> Strip::filter(const Panels& panels, Index begin, Index end) {
  if (summed_) {
    const Index count = run_summed(panels, begin, end, false, 1 - summed_error);
    return {hits_.data(), std::size_t(count)};
  }
  const simd::Tile job = tile(panels, begin, end, false);
  std::optional<Index> count;
  if (panels.rounds_) count = rounded_.filter(job, slack_, panels.rounded_, begin);
  if (count) {
    for (Index i = 0; kept_ && i < *count; ++i) place(hits_[i].row);
    count = RoundedStrip::confirm(job, panels.rounded_, begin, *count);
  } else {
    place_all();
    count = simd::active().tile(job);
  }
  return {hits_.data(), std::size_t(*count)};
}

float* Strip::lower_bounds(const Panels& panels) {
  if (summed_) {
    run_summed(panels, 0, panels.size(), true, 1 - summed_error);
    return out_.data();
  }
  simd::Tile job = tile(panels, 0, panels.size(), true);
  job.row_terms = lower_;
  job.column_terms = panels.lower_.data();
  job.row_limits = no_limits;
  job.column_limits = job.column_terms;  // Any finite values would do.
  simd::active().tile(job);
  return out_.data();
}

float* Strip::distances(const Panels& panels) {
  if (summed_) {
    run_summed(panels, 0, panels.size(), true, 1);
    return out_.data();
  }
  const Index count = simd::active().tile(tile(panels, 0, panels.size(), true));
  for (const Hit& hit : std::span(hits_.data(), count)) {
    const double exact = panels.squared_distance(point(hit.row), hit.column);
    out_[hit.row * out_stride_ + hit.column] =
        float(std::min(exact * frame_.factor() * frame_.factor(), 1e37));
  }
  return out_.data();
}

float* Strip::products(const Panels& panels) {
  simd::Tile job = tile(panels, 0, panels.size(), true);
  zeros_.resize(out_stride_, 0.0f);
  job.row_terms = job.column_terms = job.column_limits = zeros_.data();
  job.row_limits = no_limits;
  simd::active().tile(job);
  return out_.data();
}

RoundedRows round_rows(const Rows& rows, const Frame& frame, bool for_strip, Context& context) {
  RoundedRows rounded(rows.size(), rows.columns(), for_strip);
  context.blocks(rows.size(), grain(rows.columns()), [&](Index begin, Index end) {
    Buffer<float> placed(row_stride(rows.columns()), 0.0f);
    for (Index i = begin; i < end; ++i) {
      rounded.set(i, placed.data(), frame.place(rows, i, placed.data()).slack == infinity32);
    }
  });
  return rounded;
}

}  // namespace gbald
