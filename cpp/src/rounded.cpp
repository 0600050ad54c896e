#include "rounded.hpp"

#include <cmath>
#include <utility>

#include "costs.hpp"

namespace gbald {
namespace {

// With more columns, a product may overflow.
constexpr Index most_depth = 100'000;
constexpr Index longest_pause = 31;
// Rounding must look this much cheaper, which leaves room for the pairs that will pass.
constexpr double worthwhile_share = 0.6;
constexpr double usual_survivors = 0.03;

double float_pair(Index depth) {
  return cost::vector_of_pairs(depth) / double(simd::active().lanes);
}

double rounded_pair(Index depth) {
  return cost::vector_of_rounded_pairs(depth) / double(simd::active().lanes);
}

Index words_for(Index depth) { return ceil_div(depth, 4); }

// Rounds a row, and widens its terms by all that float32 may lose.
simd::Rounding round_row(const float* row, Index depth, bool far, bool for_strip,
                         std::int32_t* out) {
  const auto [step, length, error] = simd::active().bytes.round(row, depth, for_strip, out);
  // The error's own sum loses up to a unit a column, placing the row a few units of its length,
  // and underflow less than the last term. The tile's sum loses a few units of both lengths.
  const float sound =
      error * (1 + float(depth + 32) * 0x1p-23f) + (std::sqrt(length) + error) * 0x1p-20f + 1e-15f;
  return {step, length * (1 - 0x1p-19f), far ? infinity32 : sound};
}

}  // namespace

bool rounding_pays(Index columns, Index others) {
  const double rounded = rounded_pair(columns) * double(others) + cost::round_a_row(columns);
  return simd::active().bytes.tile && columns <= most_depth &&
         rounded < worthwhile_share * float_pair(columns) * double(others);
}

double filtered_pair_cost(Index columns, Index others) {
  if (!rounding_pays(columns, others)) return float_pair(columns);
  const double rounding = 2 * cost::round_a_row(columns) / double(others);
  const double confirming = usual_survivors * cost::confirm_a_pair(columns);
  return std::min(rounding + rounded_pair(columns) + confirming, float_pair(columns));
}

double ruled_out_pair_cost(Index columns, Index others) {
  return rounding_pays(columns, others) ? rounded_pair(columns) : float_pair(columns);
}

void RoundedPanels::set(Index column, const float* row, bool far) {
  const Index lanes = simd::active().lanes, stride = row_stride(depth_), words = words_for(depth_);
  const Index padded = round_up(column + 1, simd::max_lanes);
  if (Index(steps_.size()) < padded) {
    words_.resize(padded * simd::with_starts(words), 0);
    rows_.resize(padded * stride);
    scratch_.resize(stride / 4);
    for (auto* terms : {&steps_, &lengths_, &errors_}) terms->resize(padded, 0.0f);
  }
  float* const copy = &rows_[column * stride];
  std::fill(std::copy_n(row, depth_, copy), copy + stride, 0.0f);
  const simd::Rounding rounding = round_row(copy, depth_, far, false, scratch_.data());
  steps_[column] = rounding.step;
  lengths_[column] = rounding.length;
  errors_[column] = rounding.error;
  std::int32_t* const lane =
      &words_[column / lanes * lanes * simd::with_starts(words) + column % lanes];
  for (Index k = 0; k < words; ++k) lane[k * lanes] = scratch_[k];
}

void RoundedPanels::finish(Index begin, Index end) {
  const Index lanes = simd::active().lanes, words = words_for(depth_);
  for (Index first = begin / lanes * lanes; first < end; first += lanes) {
    simd::active().bytes.set_starts(&words_[first * simd::with_starts(words)], words);
  }
}

std::optional<Index> RoundedStrip::filter(const simd::Tile& tile, const float* slacks,
                                          const RoundedPanels& panels, Index begin) {
  if (!is_current_ && !rounding_pays(tile.depth, tile.columns)) return {};
  if (to_decline_ > 0) {
    --to_decline_;
    return {};
  }
  const Index stride = tile.stride / 4, words = words_for(tile.depth);
  words_.resize(simd::strip_rows * stride, 0);
  for (Index r = 0; r < tile.rows && !is_current_; ++r) {
    const simd::Rounding rounding = round_row(tile.strip + r * tile.stride, tile.depth,
                                              slacks[r] == infinity32, true, &words_[r * stride]);
    steps_[r] = rounding.step;
    lengths_[r] = rounding.length;
    errors_[r] = rounding.error;
  }
  is_current_ = true;

  const simd::ByteKernels& kernels = simd::active().bytes;
  const Index survivors =
      kernels.tile({.strip = words_.data(),
                    .stride = stride,
                    .rows = tile.rows,
                    .panels = &panels.words_[begin * simd::with_starts(words)],
                    .columns = tile.columns,
                    .words = words,
                    .row_side = {steps_, lengths_, errors_, tile.row_limits},
                    .column_side = {&panels.steps_[begin], &panels.lengths_[begin],
                                    &panels.errors_[begin], tile.column_limits},
                    .hits = tile.hits,
                    .upcoming = tile.upcoming});
  const double confirming = double(survivors) * cost::confirm_a_pair(tile.depth);
  const double pairs = double(tile.rows * tile.columns);
  if (confirming + pairs * rounded_pair(tile.depth) > pairs * float_pair(tile.depth)) {
    to_decline_ = std::exchange(pause_, std::min(2 * pause_ + 1, longest_pause));
  } else {
    pause_ /= 2;
  }
  if (confirming > pairs * float_pair(tile.depth)) return {};
  return survivors;
}

Index RoundedStrip::confirm(const simd::Tile& tile, const RoundedPanels& panels, Index begin,
                            Index count) {
  return simd::active().bytes.confirm(tile, &panels.rows_[begin * tile.stride], count);
}

void RoundedStrip::take(const RoundedRows& rows, std::span<const Index> listed) {
  const Index stride = row_stride(rows.depth_) / 4;
  words_.resize(simd::strip_rows * stride, 0);
  for (std::size_t r = 0; r < listed.size(); ++r) {
    std::copy_n(&rows.words_[listed[r] * rows.stride_], words_for(rows.depth_),
                &words_[r * stride]);
    const simd::Rounding rounding = rows.roundings_[listed[r]];
    steps_[r] = rounding.step;
    lengths_[r] = rounding.length;
    errors_[r] = rounding.error;
  }
  is_current_ = true;
}

RoundedRows::RoundedRows(Index size, Index depth, bool for_strip)
    : depth_(depth),
      stride_(round_up(words_for(depth), simd::max_lanes)),
      for_strip_(for_strip),
      words_(size * stride_),
      roundings_(size) {
  if (for_strip) return;
  offsets_.resize(stride_, 0);
  offset_products_.resize(size);
  round_row(Buffer<float>(row_stride(depth), 0.0f).data(), depth, false, true, offsets_.data());
}

void RoundedRows::set(Index i, const float* row, bool far) {
  std::int32_t* const words = &words_[i * stride_];
  std::fill(words + words_for(depth_), words + stride_, 0);
  roundings_[i] = round_row(row, depth_, far, for_strip_, words);
  if (for_strip_) return;
  offset_products_[i] = simd::active().bytes.product(offsets_.data(), words, stride_);
}

void RoundedRows::prefetch(Index i) const {
  __builtin_prefetch(&roundings_[i]);
  for (Index k = 0; k < stride_; k += 16) __builtin_prefetch(&words_[i * stride_ + k]);
}

float RoundedRows::lower(Index i, const RoundedRows& others, Index j) const {
  const simd::Rounding a = roundings_[i], b = others.roundings_[j];
  const std::int32_t product =
      simd::active().bytes.product(&words_[i * stride_], &others.words_[j * stride_], stride_);
  const float dot = float(product - others.offset_products_[j]) * a.step * b.step;
  const float rounded = std::sqrt(std::max(a.length + b.length - 2 * dot, 0.0f));
  const float least = std::max(rounded - (a.error + b.error), 0.0f);
  return least * least * (1 - 0x1p-21f);
}

float RoundedRows::upper(Index i, const RoundedRows& others, Index j, float lower) const {
  // It undoes the steps by which the lower bound was made smaller, and allows as much again.
  const simd::Rounding a = roundings_[i], b = others.roundings_[j];
  const float errors = a.error + b.error, rounded = std::sqrt(lower) + errors;
  const float distance = std::sqrt(rounded * rounded + (a.length + b.length) * 0x1p-17f) + errors;
  return distance * distance * (1 + 0x1p-18f);
}

RoundedRows::Bounds::Bounds(const RoundedRows& rows, const RoundedPanels& panels, Index columns)
    : rows_(rows),
      panels_(panels),
      columns_(columns),
      stride_(round_up(columns, simd::max_lanes)),
      words_(simd::strip_rows * rows.stride_, 0),
      lowers_(simd::strip_rows * stride_, 0.0f) {}

void RoundedRows::Bounds::compute(std::span<const Index> listed) {
  const Index count = std::min(Index(listed.size()), simd::strip_rows);
  const Index stride = rows_.stride_, words = words_for(rows_.depth_);
  const void* upcoming[simd::strip_rows];
  for (Index r = 0; r < simd::strip_rows; ++r) {
    const Index next = listed[std::min<Index>(simd::strip_rows + r, listed.size() - 1)];
    upcoming[r] = &rows_.words_[next * stride];
  }
  for (Index r = 0; r < count; ++r) {
    std::copy_n(&rows_.words_[listed[r] * stride], words, &words_[r * stride]);
    const simd::Rounding rounding = rows_.roundings_[listed[r]];
    steps_[r] = rounding.step;
    lengths_[r] = rounding.length;
    errors_[r] = rounding.error;
  }
  simd::active().bytes.tile({.strip = words_.data(),
                             .stride = stride,
                             .rows = count,
                             .panels = panels_.words_.data(),
                             .columns = columns_,
                             .words = words,
                             .row_side = {steps_, lengths_, errors_, nullptr},
                             .column_side = {panels_.steps_.data(), panels_.lengths_.data(),
                                             panels_.errors_.data(), nullptr},
                             .hits = nullptr,
                             .upcoming = {upcoming, 4 * words},
                             .out = lowers_.data(),
                             .out_stride = stride_});
}

}  // namespace gbald
