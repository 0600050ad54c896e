// The result of a greedy search.
#pragma once

#include <vector>

#include "gbald/context.hpp"

namespace gbald {

struct Picks {
  std::vector<Index> rows;
  std::vector<double> scores;
  Index moved = 0;  // Picks that the geodesic step took away from the best row.
};

}  // namespace gbald
