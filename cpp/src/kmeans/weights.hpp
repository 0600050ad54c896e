// The checked weights of k-means.
#pragma once

#include "../support.hpp"
#include "gbald/rows.hpp"

namespace gbald {

class Weights {
 public:
  Weights(std::span<const double> values, const Rows& rows) : values_(values) {
    require(values.empty() || Index(values.size()) == rows.size(), "each row needs a weight");
    require_weights(values);
  }

  bool are_equal() const { return values_.empty(); }
  double operator[](Index row) const { return values_.empty() ? 1.0 : values_[row]; }

 private:
  std::span<const double> values_;
};

}  // namespace gbald
