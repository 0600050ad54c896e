#include "summed.hpp"

#include <bit>
#include <cstring>

#include "metric.hpp"

namespace gbald {
namespace {

// Words of 64 bits in a row.
Index words_for(Form form, Index columns) {
  return ceil_div(columns, form == Form::bits ? 64 : form == Form::bytes ? 8 : 1);
}

// Writes a row as bytes or as float64. It leaves the rest of the last word as it is.
void load_words(Form form, const Rows& rows, Index i, std::uint64_t* out) {
  if (form == Form::floats) {
    rows.load(i, reinterpret_cast<double*>(out));
  } else if (rows.dtype() == Dtype::u8) {
    std::memcpy(out, rows.address(i), rows.columns());
  } else {
    simd::active().sums.to_bytes[int(rows.dtype())](rows.address(i), rows.columns(),
                                                    reinterpret_cast<std::uint8_t*>(out));
  }
}

}  // namespace

SummedPanels::SummedPanels(Form form, Index columns)
    : form_(form), words_(words_for(form, columns)), scratch_(words_, 0) {}

void SummedPanels::set(Index first, const Rows& rows, std::span<const Index> listed) {
  const Index count = Index(listed.size()), padded = round_up(first + count, simd::max_lanes);
  sums_.resize(padded, 0.0);
  ones_.resize(padded, 0.0f);
  for (Index i = 0; i < count; ++i) {
    sums_[first + i] = rows.sum(listed[i]);
    if (form_ == Form::bits) ones_[first + i] = float(sums_[first + i]);
  }
  if (form_ == Form::bits) {
    set_planes(first, rows, listed);
  } else {
    set_words(first, rows, listed);
  }
}

void SummedPanels::set_words(Index first, const Rows& rows, std::span<const Index> listed) {
  const Index lanes = simd::active().lanes;
  values_.resize(std::max<std::size_t>(values_.size(), sums_.size() * words_), 0);
  for (std::size_t i = 0; i < listed.size(); ++i) {
    const Index column = first + Index(i);
    load_words(form_, rows, listed[i], scratch_.data());
    std::uint64_t* const lane = &values_[column / lanes * lanes * words_ + column % lanes];
    for (Index k = 0; k < words_; ++k) std::memcpy(lane + k * lanes, &scratch_[k], 8);
  }
}

void SummedPanels::set_planes(Index first, const Rows& rows, std::span<const Index> listed) {
  const Index lanes = simd::active().lanes, group_columns = 32 * lanes;
  const Index group_size = simd::planes_for(words_) * lanes, end = first + Index(listed.size());
  planes_.resize(std::max<Index>(planes_.size(), ceil_div(end, group_columns) * group_size));
  for (Index column = first; column < end;) {
    std::uint32_t* const group = &planes_[column / group_columns * group_size];
    const Index place = column % group_columns;
    const Index count = std::min(end - column, group_columns - place);
    if (place == 0) std::fill_n(group, group_size, 0);
    // Many rows are transposed together. For a few it is faster to set their bits one by one.
    const bool together = place == 0 && count >= 64;
    for (Index c = place; c < place + count; ++c, ++column) {
      if (column + 4 < end) prefetch_row(rows, listed[column + 4 - first]);
      const std::uint64_t* const row = rows.bits(listed[column - first]);
      for (Index w = 0; w < words_; ++w) {
        std::uint32_t* const planes = group + 64 * w * lanes;
        if (together) {
          planes[c] = std::uint32_t(row[w]);
          planes[group_columns + c] = std::uint32_t(row[w] >> 32);
          continue;
        }
        for (std::uint64_t word = row[w]; word; word &= word - 1) {
          planes[std::countr_zero(word) * lanes + c % lanes] |= 1u << c / lanes;
        }
      }
    }
    if (together) simd::active().sums.to_planes(group, words_);
  }
}

SummedStrip::SummedStrip(Form form, Index columns)
    : form_(form), words_(words_for(form, columns)), stride_(words_) {
  if (form == Form::bits) {
    stride_ = 64 * words_ + simd::planes_a_step;
    ones_.resize(simd::strip_rows * stride_);
  } else {
    values_.resize(simd::strip_rows * stride_, 0);
  }
}

void SummedStrip::set(Index r, const Rows& rows, Index i) {
  sums_[r] = rows.sum(i);
  if (form_ == Form::bits) {
    listed_ones_[r] = simd::active().sums.list_ones(rows.bits(i), words_, &ones_[r * stride_]);
  } else {
    load_words(form_, rows, i, &values_[r * stride_]);
  }
}

Index SummedStrip::run(simd::SumTile tile, const SummedPanels& panels) const {
  if (form_ == Form::bits) {
    tile.strip = ones_.data();
    tile.panels = panels.planes_.data();
  } else {
    tile.strip = values_.data();
    tile.panels = panels.values_.data();
  }
  tile.stride = stride_;
  tile.depth = words_;
  tile.listed_ones = listed_ones_;
  tile.row_sums = sums_;
  tile.column_sums = panels.sums_.data();
  tile.column_ones = panels.ones_.data();
  return simd::active().sums.tile[int(form_)](tile);
}

}  // namespace gbald
