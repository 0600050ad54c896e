// A view of a row-major matrix, or of some of its rows.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "gbald/context.hpp"

namespace gbald {

enum class Dtype { f16, f32, f64 };

// Squared distances between values up to this size fit a double.
inline constexpr double max_magnitude = 1e140;

// It does not own the values. Every kernel expects them to have passed first_bad_row().
class Rows {
 public:
  Rows(const void* data, Dtype dtype, Index size, Index columns);
  Rows(const float* data, Index size, Index columns) : Rows(data, Dtype::f32, size, columns) {}
  Rows(const double* data, Index size, Index columns) : Rows(data, Dtype::f64, size, columns) {}

  Index size() const { return size_; }
  Index columns() const { return columns_; }
  Dtype dtype() const { return dtype_; }
  Index row_bytes() const { return columns_ * value_bytes(); }
  bool is_unit() const { return scales_ != nullptr; }
  bool is_contiguous() const { return map_ == nullptr; }

  // A view of the listed rows, numbered from 0 in that order.
  Rows take(std::span<const Index> rows) const;
  // A view of the same rows scaled to length 1: the cosine metric.
  Rows unit(Context& context) const;

  // Row i is scale(i) times the values stored at address(i).
  const void* address(Index i, Index column = 0) const {
    return data_ + (source(i) * columns_ + column) * value_bytes();
  }
  double scale(Index i) const { return scales_ ? (*scales_)[source(i)] : 1.0; }

  void load(Index i, double* out) const { load(i, 0, columns_, out); }
  void load(Index i, Index column, Index count, double* out) const;

  // The squared distance from a point to row i that decides every exact search: float64, in one
  // fixed order and without fused multiply-add, so it is the same on every machine.
  double squared_distance(const double* point, Index i) const;

 private:
  Index value_bytes() const { return Index{2} << static_cast<int>(dtype_); }
  Index source(Index i) const { return map_ ? (*map_)[i] : i; }

  const char* data_;
  Dtype dtype_;
  Index size_, stored_rows_, columns_;
  std::shared_ptr<const std::vector<Index>> map_;
  std::shared_ptr<const std::vector<double>> scales_;
};

// The first row with a NaN or a value beyond max_magnitude, or with `unit` of length 0; else -1.
Index first_bad_row(const Rows& rows, bool unit, Context& context);

// For each row, the lowest row with the same values; -0.0 equals 0.0.
std::vector<Index> first_copies(const Rows& rows, Context& context);

}  // namespace gbald
