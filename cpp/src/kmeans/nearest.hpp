// The exact nearest centre of rows, for centres that change from one iteration to the next.
#pragma once

#include <functional>

#include "../tiles.hpp"

namespace gbald {

// Bounds from 8-bit products, or else from float32 ones, leave one centre or a few for each row.
// The deciding distance chooses among those.
class NearestCentres {
 public:
  // It is called from any thread, with squared distances in the frame's units: an upper bound for
  // the nearest centre, and lower bounds for all centres, which it may overwrite.
  using Report = std::function<void(Index row, Index nearest, float upper, float* lowers)>;

  // If there will be enough centres and rounds to repay it, this keeps the rows in 8 bits.
  NearestCentres(const Rows& rows, const Frame& frame, Index centres, Index rounds,
                 Context& context);

  // What earlier rounds have shown, as distances in the frame's units. A row's own centre is within
  // its upper bound. If `lowers` is not empty, it has a bound for each row and every other centre.
  struct Known {
    std::span<const Index> own;
    std::span<const float> uppers, lowers;
  };

  void find(std::span<const Index> listed, const Rows& centres, const Known& known,
            const Report& report) const;

 private:
  const Rows& rows_;
  const Frame& frame_;
  Context& context_;
  std::optional<RoundedRows> rounded_;
};

}  // namespace gbald
