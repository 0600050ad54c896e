// Every metric and form of rows through the engines, and the searches within a radius.
#include <numeric>
#include <random>

#include "gbald/coverage.hpp"
#include "gbald/kmeans.hpp"
#include "gbald/maxmin.hpp"
#include "gbald/neighbors.hpp"
#include "gbald/products.hpp"
#include "gbald/radius.hpp"
#include "testing.hpp"

namespace {

using namespace gbald;

// Whole numbers below `limit`, near a few prototypes, with copies and rows of zeros.
template <class T>
std::vector<T> make_counts(Index size, Index columns, unsigned limit) {
  std::mt19937 random(unsigned(size + columns));
  std::vector<T> values(size * columns);
  for (Index i = 0; i < size * columns; ++i) {
    const Index row = i / columns;
    const bool is_new = row < 20 || (row % 7 != 0 && random() % 6 == 0);
    values[i] = is_new ? T(random() % limit) : values[i % (20 * columns)];
    if (row % 20 == 3) values[i] = 0;
  }
  return values;
}

double plain_square(const Rows& rows, Index i, Index j) {
  std::vector<double> a(rows.columns()), b(rows.columns());
  rows.load(i, a.data());
  rows.load(j, b.data());
  double squares = 0, gaps = 0, unequal = 0, larger = 0;
  for (Index c = 0; c < rows.columns(); ++c) {
    squares += (a[c] - b[c]) * (a[c] - b[c]);
    gaps += std::abs(a[c] - b[c]);
    if (a[c] != b[c]) ++unequal;
    larger += std::max(a[c], b[c]);
  }
  if (rows.metric() == Metric::euclidean) return squares;
  if (rows.metric() == Metric::manhattan) return gaps * gaps;
  if (rows.metric() == Metric::hamming) return unequal * unequal;
  return gaps == 0 ? 0 : (gaps / larger) * (gaps / larger);
}

void test_engines(const Rows& rows, Context& context) {
  const Index size = rows.size(), first[] = {1};
  std::vector<double> squares(size * size);
  exact_squared_distances(rows, nullptr, squares.data(), context);
  const auto from = [&](Index i) { return std::span(squares).subspan(i * size, size); };
  bool same = true;
  for (Index j = 0; j < size; ++j) same &= from(size - 1)[j] == plain_square(rows, size - 1, j);
  expect(same, "distances");

  constexpr Index k = 3;
  std::vector<Index> found(size * k), order(size);
  std::vector<double> distances(size * k);
  knn(rows, nullptr, k, Method::exact, 0, found.data(), distances.data(), context);
  for (Index i = 0; i < size; i += 9) {
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) {
      return std::pair(a == i, from(i)[a]) < std::pair(b == i, from(i)[b]);
    });
    same &= std::equal(order.begin(), order.begin() + k, &found[i * k]);
  }
  expect(same, "neighbours");

  std::vector<double> nearest(from(1).begin(), from(1).end());
  for (const Index pick : farthest_first(rows, rows.take(first), 20, 1, context).rows) {
    same &= pick == std::max_element(nearest.begin(), nearest.end()) - nearest.begin();
    for (Index i = 0; i < size; ++i) nearest[i] = std::min(nearest[i], from(pick)[i]);
    nearest[pick] = -1;
  }
  expect(same, "max-min picks");

  const std::vector<double> weights(size, 1);
  CoverageProblem problem{rows, weights, rows, rows.take(first), Kernel::quadratic, 1};
  const Picks picks = greedy_coverage(problem, 6, 1, context);
  double gain = 0;
  for (Index i = 0; i < size; ++i) gain += std::max(from(1)[i] - from(picks.rows[0])[i], 0.0);
  expect(close(gain, picks.scores[0], 1e-4), "the gain of facility location");
  problem.matrix_bytes = 0;
  const Picks by_tiles = greedy_coverage(problem, 6, 1, context);
  expect(by_tiles.rows == picks.rows && by_tiles.scores == picks.scores,
         "the matrix changes nothing");

  const double square = from(21)[41];
  const NearPairs pairs = *pairs_within(rows, rows, square, size * size, context);
  const Index count =
      std::count_if(squares.begin(), squares.end(), [&](double s) { return s <= square; });
  expect(pairs.starts.back() == count, "pairs within a radius");
  expect(!pairs_within(rows, rows, square, count - 1, context), "too many pairs are refused");
  const std::vector<Index> originals = find_originals(rows, square, context);
  for (Index i = 0; i < size; ++i) {
    Index kept = 0;
    while (kept < i && !(originals[kept] == kept && from(i)[kept] <= square)) ++kept;
    same &= originals[i] == kept;
  }
  expect(same, "duplicates");
}

template <class T>
void test_form(Index size, Index columns, unsigned limit, std::initializer_list<Metric> metrics) {
  const std::vector<T> values = make_counts<T>(size, columns, limit);
  for (const Metric metric : metrics) {
    current = "metric " + std::to_string(int(metric)) + " on values below " + std::to_string(limit);
    Context context(3);
    test_engines(Rows(values.data(), size, columns).under(metric, context), context);
  }
}

// Wide enough for the rows to be kept in 8 bits.
void test_weighted_kmeans() {
  current = "weighted k-means";
  constexpr Index size = 300, columns = 147, k = 35;
  const std::vector<std::uint8_t> values = make_counts<std::uint8_t>(size, columns, 256);
  const Rows rows(values.data(), size, columns);
  std::vector<double> weights(size);
  for (Index i = 0; i < size; ++i) weights[i] = double(i % 3);
  Context context(3);
  const Clustering found =
      lloyd(rows, weights, kmeans_start(rows, weights, k, 0, context), 20, context);
  bool nearest = true;
  for (Index i = 0; i < size; ++i) {
    std::vector<double> squares(k);
    for (Index c = 0; c < k; ++c)
      squares[c] = rows.squared_distance(&found.centres[c * columns], i);
    nearest &=
        found.clusters[i] == std::min_element(squares.begin(), squares.end()) - squares.begin();
  }
  expect(nearest, "each row has its nearest centre");
}

// Rows that repeat three values of their own, with one row in ten a near copy of the one before.
void test_radius_search(Index size, Index columns) {
  current = "a radius search of " + std::to_string(columns) + " columns";
  std::mt19937 random(0);
  std::vector<float> values(size * columns);
  for (Index i = 0; i < size * columns; ++i) {
    values[i] = i % columns < 3 ? float(random() % 100'000) : values[i - 3];
    if (i / columns % 10 == 9) values[i] = values[i - columns] + 1;
  }
  Context context(3);
  const Rows rows = Rows(values.data(), size, columns).indexed(context);
  const std::vector<Index> first = first_within(rows, rows, double(columns), context);
  bool same = true;
  for (Index i = 0; i < size; ++i) same &= first[i] == (i % 10 == 9 ? i - 1 : i);
  expect(same, "the lowest row within the radius");
  expect(
      pairs_within(rows, rows, double(columns), 2 * size, context)->starts.back() == size * 12 / 10,
      "the pairs within the radius");
  expect(find_originals(rows, double(columns), context) == first, "the original of each row");
}

}  // namespace

void test_metrics() {
  test_form<std::uint8_t>(530, 70, 2, {Metric::tanimoto});
  test_form<float>(70, 700, 2, {Metric::hamming});
  test_form<std::uint8_t>(90, 75, 256, {Metric::euclidean, Metric::hamming, Metric::tanimoto});
  test_form<float>(90, 9, 200, {Metric::manhattan});
  test_form<double>(90, 11, 1000, {Metric::manhattan, Metric::hamming, Metric::tanimoto});
  test_weighted_kmeans();
}

void test_large_radius_searches() {
  test_radius_search(3'000, 3);    // By a tree.
  test_radius_search(19'000, 96);  // By a projection and cells.
}
