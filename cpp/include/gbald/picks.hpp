// The result of a greedy search.
#pragma once

#include <vector>

#include "gbald/context.hpp"

namespace gbald {

struct Picks {
  std::vector<Index> rows;
  std::vector<double> scores;
  std::vector<Index> best;  // The row that each score belongs to, before any geodesic step.
};

}  // namespace gbald
