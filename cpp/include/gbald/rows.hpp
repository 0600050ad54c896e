// A view of a row-major matrix, or of some of its rows, with the metric that compares them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "gbald/context.hpp"

namespace gbald {

enum class Dtype { f16, f32, f64, u8 };

// Every kernel works with the square of the metric's distance. Cosine is Euclidean on unit rows.
enum class Metric {
  euclidean,
  manhattan,  // The sum of |a - b|.
  hamming,    // The number of columns that differ.
  tanimoto,   // 1 - sum(min) / sum(max), or 0 for two rows of zeros. No value may be negative.
};

// The smallest kind of number that holds all values of a matrix exactly.
enum class Form { bits, bytes, floats };

// Squared distances between values up to this size fit a double.
inline constexpr double max_magnitude = 1e140;

class SearchIndex;

// It does not own the values. Every kernel expects them to have passed first_bad_row(), and the
// matrices of one call to have the same columns and metric.
class Rows {
 public:
  Rows(const void* data, Dtype dtype, Index size, Index columns);
  Rows(const float* data, Index size, Index columns) : Rows(data, Dtype::f32, size, columns) {}
  Rows(const double* data, Index size, Index columns) : Rows(data, Dtype::f64, size, columns) {}
  Rows(const std::uint8_t* data, Index size, Index columns)
      : Rows(data, Dtype::u8, size, columns) {}

  Index size() const { return size_; }
  Index columns() const { return columns_; }
  Dtype dtype() const { return dtype_; }
  Metric metric() const { return metric_; }
  Index row_bytes() const { return columns_ * value_bytes_; }
  bool is_euclidean() const { return metric_ == Metric::euclidean; }
  bool is_unit() const { return scales_ != nullptr; }
  bool is_contiguous() const { return map_ == nullptr; }

  // A view of the listed rows, numbered from 0 in that order.
  Rows take(std::span<const Index> rows) const;
  // A view of the same rows scaled to length 1: the cosine metric.
  Rows unit(Context& context) const;
  // A view of the same rows under another metric. Rows of zeros and ones are packed into bits.
  Rows under(Metric metric, Context& context) const;
  // A view of the same rows that keeps what searches build, for use by later searches.
  Rows indexed(Context& context) const;

  // Row i is scale(i) times the values stored at address(i).
  const void* address(Index i, Index column = 0) const {
    return data_ + (source(i) * columns_ + column) * value_bytes_;
  }
  double scale(Index i) const { return scales_ ? (*scales_)[source(i)] : 1.0; }

  void load(Index i, double* out) const { load(i, 0, columns_, out); }
  void load(Index i, Index column, Index count, double* out) const;

  // The squared Euclidean distance from a point to row i that decides every exact search: float64,
  // in one fixed order and without fused multiply-add, so it is the same on every machine.
  double squared_distance(const double* point, Index i) const;

  // What under() found. Euclidean rows always count as floats, and have no sums.
  Form form() const { return form_; }
  double sum(Index i) const { return sums_[source(i)]; }
  // Row i in words of 64 columns, if the form is bits.
  const std::uint64_t* bits(Index i) const { return bits_.get() + source(i) * bit_words(); }
  Index bit_words() const { return (columns_ + 63) / 64; }

  // Null unless this view came from indexed().
  const SearchIndex* index() const { return index_.get(); }

 private:
  Index source(Index i) const { return map_ ? (*map_)[i] : i; }

  const char* data_;
  Dtype dtype_;
  Metric metric_ = Metric::euclidean;
  Form form_ = Form::floats;
  Index size_, stored_rows_, columns_, value_bytes_;
  std::shared_ptr<const std::vector<Index>> map_;
  std::shared_ptr<const std::vector<double>> scales_;
  std::shared_ptr<const double[]> sums_;
  std::shared_ptr<const std::uint64_t[]> bits_;
  std::shared_ptr<const SearchIndex> index_;
};

// The first row with a NaN or a value beyond max_magnitude, or with `unit` of length 0; else -1.
Index first_bad_row(const Rows& rows, bool unit, Context& context);

// The first row with a value below 0, or -1 if there is none.
Index first_negative_row(const Rows& rows, Context& context);

// For each row, the lowest row with the same values; -0.0 equals 0.0.
std::vector<Index> first_copies(const Rows& rows, Context& context);

}  // namespace gbald
