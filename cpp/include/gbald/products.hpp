// The tile engine's results as plain matrices.
#pragma once

#include "gbald/rows.hpp"

namespace gbald {

// Writes the (a.size(), b.size()) distances to about four digits; copies are at exactly 0.
void distances(const Rows& a, const Rows& b, double* out, Context& context);

// Writes the (a.size(), b->size()) squared distances that decide exact searches. With a null `b`,
// they are those among the rows of `a`.
void exact_squared_distances(const Rows& a, const Rows* b, double* out, Context& context);

// Writes the (rows.size(), directions.size()) products of each row less `origin` with each
// direction, in float32 arithmetic. A row's result does not depend on the other rows.
void project(const Rows& rows, const double* origin, const Rows& directions, double* out,
             Context& context);

}  // namespace gbald
