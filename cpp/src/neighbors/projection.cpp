#include "projection.hpp"

#include "../directions.hpp"

namespace gbald {

Index Projection::count_for(const Search& search, double pairs) {
  const Index count = std::min<Index>(search.rows.columns() / 64 * 16, 256);
  const Index projected = search.rows.size() + (search.foreign ? search.foreign->size() : 0);
  // Finding a direction is like projecting this many rows, and all of it may take 1/12 of the work.
  constexpr Index rows_a_direction = 50;
  constexpr double odds_against = 12;
  const double products = double(count) * double(projected + rows_a_direction * count);
  return odds_against * products <= pairs ? count : 0;
}

Projection::Projection(const Search& search, Index count, Context& context)
    : search_(search),
      frame_(search.rows),
      count_(count),
      error_(projection_error(frame_, count)),
      directions_(main_directions(search.rows, frame_, count, context)),
      row_values_(coordinates(search.rows, context)),
      query_values_(search.foreign ? coordinates(*search.foreign, context) : Buffer<float>{}),
      rows_(row_values_.data(), search.rows.size(), count),
      queries_(query_values_.data(), Index(query_values_.size()) / count, count) {}

Buffer<float> Projection::coordinates(const Rows& rows, Context& context) {
  const Rows directions(directions_.data(), count_, rows.columns());
  const Frame direction_frame(directions, std::vector<double>(rows.columns()).data());
  Panels panels(direction_frame);
  panels.assign(directions, 0, count_);
  const float unit = float(-0.5 / direction_frame.factor());
  Buffer<float> out(rows.size() * count_);
  context.blocks(rows.size(), 8 * frame_.tile_grain(count_), [&](Index begin, Index end) {
    Strip strip(frame_, rows);
    for (Index i = begin; i < end; i += strip_rows) {
      strip.load(i, end);
      const float* values = strip.products(panels);
      for (Index r = 0; r < strip.size(); ++r, values += strip.stride()) {
        if (strip.slack(r) == infinity32) usable_ = false;
        for (Index c = 0; c < count_; ++c) out[(i + r) * count_ + c] = values[c] * unit;
      }
    }
  });
  return out;
}

}  // namespace gbald
