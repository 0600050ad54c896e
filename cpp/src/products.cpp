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
  const Index step = b_frame.panel_rows();
  for (Index first = 0; first < b.size(); first += step) {
    panels.assign(b, first, std::min(first + step, b.size()));
    context.blocks(a.size(), 4 * a_frame.tile_grain(panels.size()), [&](Index begin, Index end) {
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
  const Frame frame(b, {&a});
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

void exact_squared_distances(const Rows& a, const Rows* other, double* out, Context& context) {
  const Rows& b = other ? *other : a;
  require_comparable(a, b);
  // A task is a square block of pairs, whose rows stay in the cache.
  const Index side = std::clamp<Index>(200'000 / b.row_bytes(), 16, 128);
  const Index across = ceil_div(b.size(), side), tasks = ceil_div(a.size(), side) * across;
  context.parallel(tasks, [&](Index task, int) {
    context.report(double(task) / double(tasks));
    const Index top = task / across * side, left = task % across * side;
    if (!other && left < top) return;  // The block on the other side of the diagonal writes it.
    const Index bottom = std::min(top + side, a.size());
    const std::vector<Index> listed = range(left, std::min(left + side, b.size()));
    Point point;
    for (Index i = top; i < bottom; ++i) {
      point.set(a, i);
      point.squared_distances(b, listed, out + i * b.size() + left);
    }
    if (other || left == top) return;
    for (const Index j : listed) {
      for (Index i = top; i < bottom; ++i) out[j * b.size() + i] = out[i * b.size() + j];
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
                    const double* point = strip.point(r).values();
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
