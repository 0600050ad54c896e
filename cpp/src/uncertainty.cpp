#include "gbald/uncertainty.hpp"

#include "simd/table.hpp"
#include "support.hpp"

namespace gbald {

Index uncertainty(const Predictions& predictions, Measure measure, double* scores,
                  Context& context) {
  require(predictions.draws > 0 && predictions.classes > 0 && predictions.dtype != Dtype::f16,
          "predictions need a draw and a class, in float32 or float64");
  const Index block = 2 * grain(predictions.draws * (predictions.classes + 4) + 30);
  std::vector<Index> bad(ceil_div(predictions.rows, block));
  context.blocks(predictions.rows, block, [&](Index begin, Index end) {
    Buffer<double> scratch(predictions.classes + simd::max_lanes);
    bad[begin / block] =
        simd::active().uncertainty(predictions, begin, end, measure, scores, scratch.data());
  });
  const auto first = std::find_if(bad.begin(), bad.end(), [](Index row) { return row >= 0; });
  return first == bad.end() ? -1 : *first;
}

}  // namespace gbald
