// A neighbour search, restated on a few directions of wide rows.
#pragma once

#include <cmath>

#include "../tiles.hpp"
#include "search.hpp"

namespace gbald {

class Projection {
 public:
  // How many directions suit the search: 0 if projecting would not be cheap beside comparing
  // that many pairs, since it may turn out to be of no use.
  static Index count_for(const Search& search, double pairs);

  Projection(const Search& search, Index count, Context& context);
  Projection(const Projection&) = delete;

  // False if a row is too far out for float32.
  bool usable() const { return usable_; }
  // The search for k neighbours among the projections.
  Search reduced(Index k) const { return {rows_, search_.foreign ? &queries_ : nullptr, k}; }

  // For one query: how far its projection can be from that of a row at a given squared distance.
  auto reach_of(Index query) const {
    const double error = error_, factor = frame_.factor();
    const double length = std::sqrt(search_.queries().squared_distance(frame_.origin(), query));
    return [=](double squared_distance) {
      return (std::sqrt(squared_distance) * (1 + 2 * error) + 2 * error * length) * factor + 1e-15;
    };
  }

 private:
  Buffer<float> coordinates(const Rows& rows, Context& context);

  const Search& search_;
  const Frame frame_;
  const Index count_;
  const double error_;
  const std::vector<double> directions_;
  std::atomic<bool> usable_{true};
  const Buffer<float> row_values_, query_values_;  // In the frame's units.
  const Rows rows_, queries_;
};

}  // namespace gbald
