#include "gbald/products.hpp"

#include <cmath>

#include "tiles.hpp"

namespace gbald {
namespace {

// Calls visit(strip, panels) for all of `a` against all of `b`, each placed in its own frame.
template <class Visit>
void each_tile(const Rows& a, const Frame& a_frame, const Rows& b, const Frame& b_frame,
               Context& context, Visit visit) {
  require(a.columns() == b.columns(), "both matrices must have the same columns");
  Panels panels(b_frame);
  const Index step = panel_rows(a.columns());
  for (Index first = 0; first < b.size(); first += step) {
    panels.assign(b, first, std::min(first + step, b.size()));
    context.blocks(a.size(), 4 * tile_grain(panels.size(), a.columns()),
                   [&](Index begin, Index end) {
                     Strip strip(a_frame, a);
                     for (Index i = begin; i < end; i += strip_rows) {
                       strip.load(i, end);
                       visit(strip, panels);
                     }
                   });
  }
}

}  // namespace

void distances(const Rows& a, const Rows& b, double* out, Context& context) {
  const Frame frame(b);
  const double unit = 1 / frame.factor();
  each_tile(a, frame, b, frame, context, [&](Strip& strip, const Panels& panels) {
    const float* values = strip.distances(panels);
    for (Index r = 0; r < strip.size(); ++r, values += strip.stride()) {
      double* const to = out + strip.row(r) * b.size() + panels.row(0);
      for (Index c = 0; c < panels.size(); ++c) to[c] = std::sqrt(values[c]) * unit;
      for (Index c = 0; c < panels.size(); ++c) {
        // Such a value is beyond the range of float32.
        if (!(values[c] > 1e-30f && values[c] < 1e36f)) {
          to[c] = std::sqrt(panels.squared_distance(strip.point(r), c));
        }
      }
    }
  });
}

void project(const Rows& rows, const double* origin, const Rows& directions, double* out,
             Context& context) {
  const Index columns = rows.columns();
  const std::vector<double> zero(directions.columns());
  // Scaling by powers of two changes no digit, so the frames do not show in the result.
  const Frame frame(rows, origin), direction_frame(directions, zero.data());
  const double unit = -0.5 / frame.factor() / direction_frame.factor();
  each_tile(rows, frame, directions, direction_frame, context,
            [&](Strip& strip, const Panels& panels) {
              const float* values = strip.products(panels);
              for (Index r = 0; r < strip.size(); ++r, values += strip.stride()) {
                double* const to = out + strip.row(r) * directions.size() + panels.row(0);
                for (Index c = 0; c < panels.size(); ++c) {
                  double product = values[c] * unit;
                  if (strip.slack(r) + panels.slack(c) == infinity32) {
                    std::vector<double> direction(columns);
                    directions.load(panels.row(c), direction.data());
                    const double* point = strip.point(r);
                    product = 0;
                    for (Index k = 0; k < columns; ++k)
                      product += (point[k] - origin[k]) * direction[k];
                  }
                  to[c] = product;
                }
              }
            });
}

}  // namespace gbald
