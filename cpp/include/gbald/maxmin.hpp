// Exact max-min search.
#pragma once

#include "gbald/picks.hpp"
#include "gbald/rows.hpp"

namespace gbald {

// Picks n rows. Each step finds the row x farthest from `centres` (at least one) and the earlier
// picks, with ties to the lower row, and scores its distance. With eta < 1 the pick is the free
// row nearest to prev + eta (x - prev), where prev is the last pick, at first the last centre.
Picks farthest_first(const Rows& rows, const Rows& centres, Index n, double eta, Context& context);

}  // namespace gbald
