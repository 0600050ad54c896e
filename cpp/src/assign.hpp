// The reduction from tiles to each row's two nearest centres.
#pragma once

#include "tiles.hpp"

namespace gbald {

// Calls report(row, nearest, all) from any thread, with squared distances in the frame's units. It
// may overwrite `all`, the distances to every centre.
template <class Report>
void assign(const Rows& rows, const Frame& frame, const Rows& centres, Context& context,
            Report report) {
  Panels panels(frame);
  panels.assign(centres, 0, centres.size());
  const auto two_smallest = simd::active().two_smallest;
  const Index block = 2 * frame.tile_grain(centres.size());
  context.blocks(rows.size(), block, [&](Index begin, Index end) {
    Strip strip(frame, rows);
    for (Index i = begin; i < end; i += strip_rows) {
      strip.load(i, end);
      float* values = strip.distances(panels);
      for (Index r = 0; r < strip.size(); ++r, values += strip.stride()) {
        report(i + r, two_smallest(values, centres.size()), values);
      }
    }
  });
}

}  // namespace gbald
