// Greedy k-means++: of a few rows drawn by their squared distance, keep the one that lowers the sum
// of squared distances most.
#include <optional>

#include "../assign.hpp"
#include "gbald/kmeans.hpp"
#include "weights.hpp"

namespace gbald {
namespace {

constexpr Index trials = strip_rows;

// The position of a random entry, given the running sums of their chances.
Index draw(const std::vector<double>& cumulative, Random& random) {
  const double at = random.uniform() * cumulative.back();
  return std::upper_bound(cumulative.begin(), cumulative.end() - 1, at) - cumulative.begin();
}

// Adds to `centres` until there are k, or every row with a weight is one.
void add_centres(const Rows& rows, const Weights& weights, const Frame& frame, Index k,
                 Random& random, std::vector<double>& centres, Context& context) {
  const Index size = rows.size(), columns = rows.columns();
  const auto count = [&] { return Index(centres.size()) / columns; };
  const auto add = [&](Index row) {
    centres.resize(centres.size() + columns);
    rows.load(row, &centres[centres.size() - columns]);
  };
  std::vector<double> cumulative(size);
  const auto accumulate = [&](auto chance) {
    double sum = 0;
    for (Index i = 0; i < size; ++i) cumulative[i] = sum += weights[i] * chance(i);
  };
  if (centres.empty() && weights.are_equal()) {
    add(random.below(size));
  } else if (centres.empty()) {
    accumulate([](Index) { return 1.0; });
    add(draw(cumulative, random));
  }
  std::vector<float> nearest(size);
  assign(rows, frame, Rows(centres.data(), count(), columns), context,
         [&](Index i, const simd::TwoSmallest& found, float*) { nearest[i] = found.first; });

  // The rows are packed once, in parts, and each step takes one strip of trials past them.
  const Index part_rows = round_up(frame.tile_grain(trials), 48);
  std::vector<Panels> parts(ceil_div(size, part_rows), Panels(frame));
  context.blocks(size, part_rows, [&](Index begin, Index end) {
    parts[begin / part_rows].assign(rows, begin, end);
  });
  std::vector<std::optional<Strip>> strips(context.threads());
  Buffer<float> lowered(trials * size);
  while (count() < k) {
    accumulate([&](Index i) { return nearest[i]; });
    if (cumulative.back() == 0) return;
    Index drawn[trials];
    for (Index& row : drawn) row = draw(cumulative, random);
    context.parallel(Index(parts.size()), [&](Index part, int worker) {
      if (!strips[worker]) strips[worker].emplace(frame, rows);
      Strip& strip = *strips[worker];
      strip.load(drawn);
      const float* values = strip.distances(parts[part]);
      for (Index t = 0; t < trials; ++t, values += strip.stride()) {
        for (Index c = 0, i = part * part_rows; c < parts[part].size(); ++c, ++i) {
          lowered[t * size + i] = std::min(values[c], nearest[i]);
        }
      }
    });
    double sums[trials] = {};
    for (Index i = 0; i < size; ++i) {
      for (Index t = 0; t < trials; ++t) sums[t] += weights[i] * lowered[t * size + i];
    }
    const Index best = std::min_element(sums, sums + trials) - sums;
    std::copy_n(&lowered[best * size], size, nearest.begin());
    add(drawn[best]);
  }
}

void check(const Rows& rows, Index k) {
  require(k >= 1 && rows.size() >= 1, "k-means needs a row and a cluster");
  require(rows.is_euclidean(), "k-means needs Euclidean distances");
}

}  // namespace

std::vector<double> kmeans_start(const Rows& rows, std::span<const double> weights, Index k,
                                 std::uint64_t seed, Context& context) {
  check(rows, k);
  Random random(seed);
  std::vector<double> centres;
  add_centres(rows, Weights(weights, rows), Frame(rows), k, random, centres, context);
  return centres;
}

Clustering kmeans(const Rows& rows, Index k, Index iterations, std::uint64_t seed,
                  Context& context) {
  check(rows, k);
  const Frame frame(rows);
  const Weights equal({}, rows);
  Random random(seed);
  std::vector<double> centres;
  k = std::min(k, rows.size());
  const Rows sample = rows.take(random.spread(rows.size(), std::max<Index>(2048, 8 * k)));
  add_centres(sample, equal, frame, k, random, centres, context);
  if (Index(centres.size()) < k * rows.columns() && sample.size() < rows.size()) {
    add_centres(rows, equal, frame, k, random, centres, context);
  }
  return lloyd(rows, {}, std::move(centres), iterations, context);
}

}  // namespace gbald
