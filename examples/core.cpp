// Uses the C++ core without Python: link the CMake target gbald::gbald.
#include <cmath>
#include <cstdio>
#include <vector>

#include "gbald/maxmin.hpp"

int main() {
  std::vector<float> values;
  for (int i = 0; i < 100; ++i) values.insert(values.end(), {float(i % 10), float(i / 10)});
  const gbald::Rows grid(values.data(), 100, 2);

  gbald::Context context(/*threads=*/2);
  const gbald::Index labelled[] = {0};
  const gbald::Picks picks = gbald::farthest_first(grid, grid.take(labelled), 3, 1.0, context);
  for (std::size_t i = 0; i < picks.rows.size(); ++i) {
    std::printf("row %d, at distance %.2f\n", int(picks.rows[i]), std::sqrt(picks.scores[i]));
  }
}
