// The core against plain loops, at every SIMD level. These run under the sanitizers and on other
// processors; the wider sweeps are in the Python tests.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>
#include <stdexcept>

#include "../src/tiles.hpp"
#include "gbald/coverage.hpp"
#include "gbald/kmeans.hpp"
#include "gbald/maxmin.hpp"
#include "gbald/neighbors.hpp"
#include "gbald/simd.hpp"
#include "gbald/uncertainty.hpp"
#include "testing.hpp"

namespace {

using namespace gbald;

enum class Kind { normal, grid, copies, huge, tiny };

template <class T>
std::vector<T> make(Kind kind, Index size, Index columns) {
  std::mt19937 random(unsigned(size * columns));
  std::vector<T> values(size * columns);
  for (Index i = 0; i < size * columns; ++i) {
    const double x = double(random()) / 0x1p31 - 1;
    values[i] = T(kind == Kind::grid     ? std::round(2 * x)
                  : kind == Kind::copies ? double(i % columns % 3 - 1)
                  : kind == Kind::huge   ? x * 3e38
                  : kind == Kind::tiny   ? x * 1e-42
                                         : x);
  }
  return values;
}

std::vector<double> squares_from(const Rows& rows, Index from) {
  std::vector<double> point(rows.columns()), squares(rows.size());
  rows.load(from, point.data());
  for (Index i = 0; i < rows.size(); ++i) squares[i] = rows.squared_distance(point.data(), i);
  return squares;
}

void test_distance(const Rows& rows, Context& context) {
  std::vector<double> a(rows.columns()), b(rows.columns());
  rows.load(0, a.data());
  rows.load(1, b.data());
  double sum = 0;
  for (Index c = 0; c < rows.columns(); ++c) sum += (a[c] - b[c]) * (a[c] - b[c]);
  expect(close(rows.squared_distance(a.data(), 1), sum, 1e-14), "the deciding distance");
  expect(first_bad_row(rows, false, context) == -1, "finite rows pass");
}

// The share of true neighbours found, over up to 100 rows; -1 if a tour score is wrong.
double recall(const Rows& rows, bool foreign, Index k, Method method, Context& context) {
  const Index size = rows.size(), step = size / 100 + 1;
  std::vector<Index> found(size * k), order(size);
  std::vector<double> distances(size * k), scores(size);
  knn(rows, foreign ? &rows : nullptr, k, method, 0, found.data(), distances.data(), context);
  if (!foreign) tour_scores(rows, k, method, 0, scores.data(), context);
  double hits = 0, total = 0;
  for (Index i = 0; i < size; i += step, total += double(k)) {
    std::vector<double> squares = squares_from(rows, i);
    if (!foreign) squares[i] = INFINITY;
    std::iota(order.begin(), order.end(), 0);
    std::partial_sort(order.begin(), order.begin() + k, order.end(), [&](Index a, Index b) {
      return std::pair(squares[a], a) < std::pair(squares[b], b);
    });
    double sum = 0, sum_of_squares = 0;
    for (Index j = 0; j < k; ++j) {
      const auto row = found.begin() + i * k;
      hits += method == Method::approximate ? double(std::count(row, row + k, order[j]))
                                            : row[j] == order[j];
      sum += std::sqrt(squares[order[j]]);
      sum_of_squares += squares[order[j]];
    }
    const bool scored = !foreign && method != Method::approximate;
    if (scored && !close(scores[i], sum > 0 ? sum_of_squares / sum : 0, 1e-5)) return -1;
  }
  return hits / total;
}

void test_neighbors(const Rows& rows, Context& context) {
  for (const Method method : {Method::tree, Method::brute}) {
    for (const bool foreign : {false, true}) {
      const Index k = std::min<Index>(5, rows.size() - 1);
      expect(recall(rows, foreign, k, method, context) == 1, "exact neighbours and tour scores");
    }
  }
}

void test_maxmin(const Rows& rows, Context& context) {
  const Index first[] = {0}, n = std::min<Index>(rows.size(), 20);
  std::vector<double> nearest = squares_from(rows, 0);
  bool same = true;
  for (const Index pick : farthest_first(rows, rows.take(first), n, 1, context).rows) {
    same &= pick == std::max_element(nearest.begin(), nearest.end()) - nearest.begin();
    const std::vector<double> squares = squares_from(rows, pick);
    for (Index i = 0; i < rows.size(); ++i) nearest[i] = std::min(nearest[i], squares[i]);
    nearest[pick] = -1;
  }
  expect(same, "max-min picks");
  std::vector<Index> moved = farthest_first(rows, rows.take(first), n, 0.6, context).rows;
  std::sort(moved.begin(), moved.end());
  expect(std::unique(moved.begin(), moved.end()) - moved.begin() == n, "distinct geodesic picks");
}

// Items of 1, 2, 3, ... rows.
void test_coverage_by_items(CoverageProblem problem, Context& context) {
  const Rows& rows = problem.candidates;
  std::vector<Index> starts{0};
  while (starts.back() < rows.size()) {
    starts.push_back(std::min(starts.back() + Index(starts.size()), rows.size()));
  }
  problem.item_starts = starts;
  const Picks picks = greedy_coverage(problem, 8, 1, context);
  const auto kernel = [&](double square) {
    return std::exp(-square / problem.radius / problem.radius);
  };
  std::vector<double> nearest = squares_from(rows, 0);
  bool right = true;
  for (std::size_t p = 0; p < picks.rows.size(); ++p) {
    double gain = 0;
    for (Index part = starts[picks.rows[p]]; part < starts[picks.rows[p] + 1]; ++part) {
      const std::vector<double> squares = squares_from(rows, part);
      for (Index i = 0; i < rows.size(); ++i) {
        gain += std::max(kernel(squares[i]) - kernel(nearest[i]), 0.0);
        nearest[i] = std::min(nearest[i], squares[i]);
      }
    }
    right &= close(gain, picks.scores[p], 1e-3);
  }
  expect(right, "the gains of items");
  problem.cache_bytes = problem.matrix_bytes = 0;
  const Picks uncached = greedy_coverage(problem, 8, 1, context);
  expect(uncached.rows == picks.rows && uncached.scores == picks.scores,
         "the caches change nothing for items");
}

void test_coverage(const Rows& rows, Context& context) {
  const Index first[] = {0};
  const std::vector<double> weights(rows.size(), 1), from_first = squares_from(rows, 0);
  const double radius = std::sqrt(from_first[1]) / 2 + 1e-60;
  CoverageProblem problem{rows, weights, rows, rows.take(first), Kernel::gaussian, radius};
  const Picks picks = greedy_coverage(problem, 15, 1, context);
  std::vector<double> nearest = from_first;
  bool right = true;
  for (std::size_t p = 0; p < picks.rows.size(); ++p) {
    const std::vector<double> squares = squares_from(rows, picks.rows[p]);
    double gain = 0;
    for (Index i = 0; i < rows.size(); ++i) {
      gain -= std::exp(-nearest[i] / radius / radius);
      nearest[i] = std::min(nearest[i], squares[i]);
      gain += std::exp(-nearest[i] / radius / radius);
    }
    right &= close(gain, picks.scores[p], 1e-3);
  }
  expect(right, "coverage gains");
  test_coverage_by_items(problem, context);
  problem.cache_bytes = problem.matrix_bytes = 0;
  const Picks uncached = greedy_coverage(problem, 15, 1, context);
  expect(uncached.rows == picks.rows && uncached.scores == picks.scores,
         "the caches change nothing");
  for (const Kernel kernel : {Kernel::likelihood, Kernel::ball}) {
    problem.kernel = kernel;
    const std::vector<double> gains = greedy_coverage(problem, 5, 0.9, context).scores;
    expect(std::is_sorted(gains.rbegin(), gains.rend()), "gains only shrink");
  }
}

void test_kmeans(const Rows& rows, Context& context) {
  const double start = inertia(rows, {}, kmeans(rows, 6, 0, 0, context), context);
  expect(inertia(rows, {}, kmeans(rows, 6, 5, 0, context), context) <= start * 1.000001,
         "inertia falls");
}

template <class T>
void test_geometry(Kind kind, Index size, Index columns, bool unit = false) {
  current = "kind " + std::to_string(int(kind)) + ", " + std::to_string(size) + " x " +
            std::to_string(columns) + " of " + std::to_string(sizeof(T)) + " bytes";
  Context context(3);
  const std::vector<T> values = make<T>(kind, size, columns);
  Rows rows(values.data(), size, columns);
  if (unit) rows = rows.unit(context);
  test_distance(rows, context);
  test_neighbors(rows, context);
  test_maxmin(rows, context);
  test_kmeans(rows, context);
  if (size < 3000) test_coverage(rows, context);
}

// Pairs of rows that defeat rounding to 8 bits, whose step is a row's largest value over `steps`.
enum class Trap {
  apart,     // Every value rounds away from its partner, so the filter's bound is tight.
  extremes,  // Every value is the largest, so the integer sums are as large as they can be.
  spike,     // One value is so large that the others round to nothing.
  scales     // The rows' sizes run from underflow to beyond float32's squares.
};

std::vector<float> make_pairs(Trap trap, Index pairs, Index columns, float steps) {
  std::mt19937 random(unsigned(pairs * columns));
  std::vector<float> values(2 * pairs * columns);
  for (Index pair = 0; pair < pairs; ++pair) {
    float *const x = &values[pair * columns], *const y = x + pairs * columns;
    const float scale =
        trap == Trap::scales && pair % 8 == 0 ? std::exp2(float(pair % 180 - 110)) : 1;
    for (Index c = 0; c < columns; ++c) {
      const float sign = random() % 2 ? 1 : -1, whole = float(random() % 41) - 20;
      if (trap == Trap::extremes) {
        x[c] = pair % 64 ? sign : pair % 128 ? 1 : -1;
        y[c] = c == pair % columns ? -x[c] : x[c];
      } else {
        x[c] = scale * (whole + 0.499f * sign);
        y[c] = scale * (whole + 0.501f * sign);
      }
    }
    if (trap == Trap::extremes) continue;
    x[pair % columns] = y[pair % columns] = scale * steps * (trap == Trap::spike ? 50 : 1);
  }
  return values;
}

// Each row's limit is its distance to its partner, on the strip's side or on the panels'.
void test_filter(Trap trap, Index columns, float steps) {
  current = "trap " + std::to_string(int(trap)) + " in " + std::to_string(columns) + " columns";
  constexpr Index pairs = 400;
  const std::vector<float> values = make_pairs(trap, pairs, columns, steps);
  const Rows xs(values.data(), pairs, columns), ys(&values[pairs * columns], pairs, columns);
  const Frame frame(xs, std::vector<double>(columns).data());
  expect(rounding_pays(columns, pairs) == bool(simd::active().bytes.tile), "rows are rounded");
  Panels panels(frame);
  panels.expect(pairs);
  panels.assign(ys, 0, pairs);
  Context context;
  std::optional<RoundedRows> rounded;
  if (simd::active().bytes.tile) rounded = round_rows(xs, frame, true, context);
  Index found = 0;
  for (Index first = 0; first < pairs; first += strip_rows) {
    // A new strip, which has not learnt to skip the rounding. Every other one has it done before.
    Strip strip(frame, xs, rounded && first % 16 == 0 ? &*rounded : nullptr);
    strip.load(first, pairs);
    std::fill_n(panels.limits(), pairs, -INFINITY);
    for (Index r = 0; r < strip_rows; ++r) {
      (r % 2 ? strip.limits()[r] : panels.limits()[first + r]) =
          frame.limit(strip.point(r).squared_distance(ys, first + r));
    }
    for (const Hit& hit : strip.filter(panels)) found += hit.column == first + hit.row;
  }
  expect(found == pairs, "every pair within its limit passes");
}

void test_rounded_search(Trap trap) {
  current = "a search among trap " + std::to_string(int(trap));
  Context context(3);
  const std::vector<float> values = make_pairs(trap, 400, 200, 127);
  const Rows rows(values.data(), 800, 200);
  expect(recall(rows, true, 3, Method::brute, context) == 1, "neighbours");
}

void test_graph_coverage() {
  current = "coverage on a graph";
  constexpr Index size = 6000, columns = 20;
  const std::vector<float> values = make<float>(Kind::normal, size, columns);
  const Rows rows(values.data(), size, columns);
  const std::vector<double> weights(size, 1);
  const Index first[] = {0};
  CoverageProblem problem{rows, weights, rows, rows.take(first), Kernel::gaussian, 2};
  problem.on_graph = true;
  Context one(1), three(3);
  const Picks picks = greedy_coverage(problem, 1000, 1, three);
  expect(picks.rows.size() == 1000, "every pick gains");
  expect(std::is_sorted(picks.scores.rbegin(), picks.scores.rend()), "gains only shrink");
  expect(greedy_coverage(problem, 1000, 1, one).rows == picks.rows, "threads change nothing");
}

void test_approximate() {
  current = "approximate search";
  Context context(3);
  const std::vector<float> values = make<float>(Kind::normal, 6000, 4);
  for (const bool foreign : {false, true}) {
    const double found =
        recall(Rows(values.data(), 6000, 4), foreign, 6, Method::approximate, context);
    expect(found > 0.93, "recall");
  }
}

// Rows that repeat 24 values, and a few that do not, which no list proves.
void test_projected() {
  current = "search through a projection";
  constexpr Index size = 6000, columns = 256, own = 24;
  Context context(3);
  std::vector<float> values = make<float>(Kind::normal, size, columns);
  for (Index i = 50 * columns; i < size * columns; ++i) {
    if (i % columns >= own) values[i] = values[i - own] + values[i] / 50;
  }
  const Rows rows(values.data(), size, columns);
  expect(recall(rows, true, 3, Method::exact, context) == 1, "neighbours");
  std::vector<float> narrow;
  for (Index i = 0; i < size * columns; ++i) narrow.push_back(values[i / 64 * 64 + i % 4]);
  expect(recall(Rows(narrow.data(), 4 * size, 64), false, 3, Method::approximate, context) > 0.93,
         "recall");
}

template <class T>
void test_predictions(Index rows, Index draws, Index classes) {
  current = "predictions of " + std::to_string(classes) + " classes";
  Context context(3);
  std::vector<T> probs = make<T>(Kind::normal, rows * draws, classes);
  std::vector<double> expected(rows), scores(rows);
  for (Index i = 0; i < rows; ++i) {
    std::vector<double> mean(classes);
    for (Index k = 0; k < draws; ++k) {
      const std::span draw(&probs[(i * draws + k) * classes], classes);
      const double sum = std::accumulate(draw.begin(), draw.end(), 1.01 * double(classes));
      for (Index c = 0; c < classes; ++c) {
        const double p = draw[c] = T((draw[c] + 1.01) / sum);
        mean[c] += p / double(draws);
        expected[i] += p * std::log(p) / double(draws);
      }
    }
    for (const double p : mean) expected[i] -= p * std::log(p);
  }
  const Predictions all{probs.data(), sizeof(T) == 4 ? Dtype::f32 : Dtype::f64, rows, draws,
                        classes};
  expect(uncertainty(all, Measure::bald, scores.data(), context) == -1, "probabilities pass");
  expect(std::equal(scores.begin(), scores.end(), expected.begin(),
                    [](double a, double b) { return std::abs(a - b) < 1e-5; }),
         "BALD scores");
  std::vector<Index> listed(rows);
  std::iota(listed.begin(), listed.end(), 0);
  const Picks picks = batch_bald(all, listed, 6, 50, 0, context).picks;
  expect(close(picks.scores[0], *std::max_element(expected.begin(), expected.end()), 1e-4),
         "BatchBALD starts at the best BALD");
  probs.back() = NAN;
  expect(uncertainty(all, Measure::none, nullptr, context) == rows - 1, "a NaN is found");
}

void test_cancelling() {
  current = "cancelling";
  Context context(3, [](double) { throw std::runtime_error("stop"); });
  bool stopped = false;
  try {
    context.parallel(3, [&](Index, int) {
      for (;;) context.check();
    });
  } catch (const std::runtime_error&) {
    stopped = true;
  }
  expect(stopped, "the poll's exception reaches the caller");
}

void test_many_loops() {
  current = "many short loops";
  Context context(4);
  std::vector<Index> visits(7);
  for (Index loop = 0; loop < 7000; ++loop) {
    context.parallel(loop % 7 + 1, [&](Index task, int) { ++visits[task]; });
  }
  expect(visits == std::vector<Index>{7000, 6000, 5000, 4000, 3000, 2000, 1000},
         "each task runs once");
}

}  // namespace

int main() {
  for (const std::string& level : simd_levels()) {
    set_simd_level(level);
    for (const Kind kind : {Kind::normal, Kind::grid, Kind::copies, Kind::huge, Kind::tiny}) {
      for (const Index size : {2, 16, 129, 300}) {
        test_geometry<float>(kind, size, 3);
        test_geometry<float>(kind, size, 19);
        test_geometry<double>(kind, size, size % 11 + 1);
      }
    }
    test_geometry<float>(Kind::normal, 200, 9, true);
    test_geometry<float>(Kind::grid, 1500, 70);
    for (const Trap trap : {Trap::apart, Trap::extremes, Trap::spike, Trap::scales}) {
      test_filter(trap, 131, 90);
      test_filter(trap, 131, 127);
      test_filter(trap, 600, 127);
      test_rounded_search(trap);
    }
    test_approximate();
    test_metrics();
    for (const Index classes : {2, 7, 33}) {
      test_predictions<float>(700, 5, classes);
      test_predictions<double>(9, 3, classes);
    }
  }
  current = "a tree built by several threads";
  const std::vector<float> values = make<float>(Kind::normal, 40'000, 2);
  Context context(3);
  expect(recall(Rows(values.data(), 40'000, 2), false, 3, Method::tree, context) == 1,
         "neighbours");
  test_projected();
  test_large_radius_searches();
  test_graph_coverage();
  test_many_loops();
  test_cancelling();
  std::printf("%d passed, %d failed\n", passed, failed);
  return failed != 0;
}
