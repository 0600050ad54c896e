// Exact max-min search.
#pragma once

#include "gbald/allowance.hpp"
#include "gbald/picks.hpp"
#include "gbald/rows.hpp"

namespace gbald {

// Picks n rows. Each step finds the row x farthest from `centres` (at least one) and the earlier
// picks, with ties to the lower row, and scores its squared distance. With eta < 1 the pick is the
// free row nearest to prev + eta (x - prev), where prev is the last pick, at first the last centre.
// It stops early at a score below `floor`.
Picks farthest_first(const Rows& rows, const Rows& centres, Index n, double eta, Context& context,
                     double floor = 0);

// The same within a budget for `rows`. Each step takes the row that fits and has the largest
// allowance.per_cost(row, distance). It stops once no row fits, or that value is below `floor`.
Picks farthest_first(const Rows& rows, const Rows& centres, Index n, Allowance allowance,
                     Context& context, double floor = 0);

// Lowers each row's entry in `nearest` to its squared distance to the nearest of `centres`.
void lower_distances(const Rows& rows, const Rows& centres, double* nearest, Context& context);

}  // namespace gbald
