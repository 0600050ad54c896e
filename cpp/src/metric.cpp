// The metrics other than the Euclidean one are all built on a sum of gaps between two rows, where
// the gap in a column is |a - b|, or for Hamming 1 if the values differ. Tanimoto follows from that
// sum and the sums of the rows, since 2 sum(max) = sum(a) + sum(b) + sum(|a - b|).
#include "metric.hpp"

#include "simd/table.hpp"

namespace gbald {
namespace {

// With more columns, sums of bits or bytes would not be exact in the tiles' float32 and int32.
constexpr Index most_narrow_columns = Index{1} << 22;

// Runs convert(row, its bytes) on every row until it fails or a row does not fit bytes.
template <class Convert>
bool all_rows_as_bytes(const Rows& rows, Context& context, Convert convert) {
  const auto to_bytes = simd::active().sums.to_bytes[int(rows.dtype())];
  std::atomic<bool> fits{true};
  context.blocks(rows.size(), 16 * grain(rows.row_bytes() + 100), [&](Index begin, Index end) {
    std::vector<std::uint8_t> scratch(rows.columns());
    for (Index i = begin; i < end && fits.load(std::memory_order_relaxed); ++i) {
      const auto* bytes = static_cast<const std::uint8_t*>(rows.address(i));
      if (rows.dtype() != Dtype::u8) {
        if (!to_bytes(rows.address(i), rows.columns(), scratch.data())) fits = false;
        bytes = scratch.data();
      }
      if (!convert(i, bytes)) fits = false;
    }
  });
  return fits;
}

}  // namespace

Rows Rows::under(Metric metric, Context& context) const {
  const Rows stored(data_, dtype_, stored_rows_, columns_);
  Rows view = stored;
  view.size_ = size_;
  view.map_ = map_;
  view.metric_ = metric;
  if (metric == Metric::euclidean) {
    view.scales_ = scales_;
    return view;
  }
  require(!is_unit(), "unit rows are compared by Euclidean distance only");

  const simd::SumKernels& kernels = simd::active().sums;
  const auto sums = shared_array<double>(stored_rows_);
  const auto bits = shared_array<std::uint64_t>(stored_rows_ * bit_words());
  const std::vector<std::uint8_t> zero_bytes(columns_);
  const auto pack_bits = [&](Index i, const std::uint8_t* bytes) {
    sums[i] = double(kernels.to_bits(bytes, columns_, &bits[i * bit_words()]));
    return sums[i] >= 0;
  };
  const auto sum_bytes = [&](Index i, const std::uint8_t* bytes) {
    sums[i] = double(kernels.byte_gaps[simd::absolute](zero_bytes.data(), bytes, columns_));
    return true;
  };
  const bool may_narrow = columns_ <= most_narrow_columns;
  if (may_narrow && all_rows_as_bytes(stored, context, pack_bits)) {
    view.form_ = Form::bits;
    view.bits_ = bits;
  } else if (may_narrow && all_rows_as_bytes(stored, context, sum_bytes)) {
    view.form_ = Form::bytes;
  } else {
    const std::vector<double> zero(columns_);
    context.blocks(stored_rows_, grain(columns_), [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        sums[i] =
            kernels.gaps[simd::absolute][int(dtype_)](zero.data(), stored.address(i), columns_);
      }
    });
  }
  view.sums_ = sums;
  return view;
}

void require_comparable(const Rows& a, const Rows& b) {
  require(a.columns() == b.columns(), "the matrices must have the same columns");
  require(a.metric() == b.metric(), "the matrices must have the same metric");
}

const double* Point::values() {
  if (!is_loaded_) {
    values_.resize(rows_->columns());
    rows_->load(row_, values_.data());
    is_loaded_ = true;
  }
  return values_.data();
}

double Point::summed_distance(const Rows& others, Index i) {
  const simd::SumKernels& kernels = simd::active().sums;
  const simd::Gap gap = simd::gap_of(others.metric());
  const double both_sums = rows_->sum(row_) + others.sum(i);
  double gaps;
  if (rows_->form() == Form::bits && others.form() == Form::bits) {
    gaps = double(kernels.bit_gaps(rows_->bits(row_), others.bits(i), others.bit_words()));
  } else if (rows_->dtype() == Dtype::u8 && others.dtype() == Dtype::u8) {
    gaps = double(kernels.byte_gaps[gap](static_cast<const std::uint8_t*>(rows_->address(row_)),
                                         static_cast<const std::uint8_t*>(others.address(i)),
                                         others.columns()));
  } else {
    gaps = kernels.gaps[gap][int(others.dtype())](values(), others.address(i), others.columns());
  }
  if (others.metric() != Metric::tanimoto || gaps == 0) return gaps;
  return std::min(2 * gaps / (both_sums + gaps), 1.0);
}

void Point::squared_distances(const Rows& others, std::span<const Index> listed, double* out) {
  std::size_t done = 0;
  if (others.is_euclidean()) {
    const auto four_at_once = simd::active().squared_distances[int(others.dtype())];
    for (; done + 4 <= listed.size(); done += 4) {
      const void* addresses[4];
      double scales[4];
      for (int i = 0; i < 4; ++i) {
        addresses[i] = others.address(listed[done + i]);
        scales[i] = others.scale(listed[done + i]);
      }
      four_at_once(values(), addresses, scales, others.columns(), out + done);
    }
  }
  for (; done < listed.size(); ++done) out[done] = squared_distance(others, listed[done]);
}

}  // namespace gbald
