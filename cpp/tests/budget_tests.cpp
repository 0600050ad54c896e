// A budget's rules against a slow version, and the searches that keep to them.
#include <numeric>
#include <random>

#include "gbald/coverage.hpp"
#include "gbald/maxmin.hpp"
#include "testing.hpp"

namespace {

using namespace gbald;

// A random budget with whole costs, some of them 0, and three groups.
struct Case {
  Case(unsigned seed, Index size) : rows(size), values(3 * size) {
    std::mt19937 random(seed);
    std::iota(rows.begin(), rows.end(), 0);
    for (double& value : values) value = double(random() % 10'000) / 1000;
    for (const Index row : rows) {
      groups.push_back(row % 3);
      costs.push_back(double(random() % 9 + (row % 20 != 0)));
    }
    for (Index group = 0; group < 3; ++group) {
      at_least.push_back(random() % 4);
      at_most.push_back(at_least.back() + random() % 8);
    }
    n = 9 + random() % 8;
    total = double(random() % 50);
    current = "budget " + std::to_string(seed);
  }

  Allowance allowance() const {
    return {{Index(rows.size()), n, costs, total, groups, at_least, at_most}, rows};
  }

  // Adds the cheapest rows of each group that is short, and checks every limit.
  bool can_be_completed(const std::vector<Index>& picks) const {
    Index count = 0;
    double spent = 0;
    for (Index group = 0; group < 3; ++group) {
      std::vector<double> taken, others;
      for (Index row = group; row < Index(rows.size()); row += 3) {
        (std::count(picks.begin(), picks.end(), row) ? taken : others).push_back(costs[row]);
      }
      std::sort(others.begin(), others.end());
      for (auto next = others.begin(); Index(taken.size()) < at_least[group]; ++next) {
        taken.push_back(*next);
      }
      if (Index(taken.size()) > at_most[group]) return false;
      count += Index(taken.size());
      spent = std::accumulate(taken.begin(), taken.end(), spent);
    }
    return count <= n && spent <= total;
  }

  bool fits(std::vector<Index> picks, Index row) const {
    if (std::count(picks.begin(), picks.end(), row)) return false;
    picks.push_back(row);
    return can_be_completed(picks);
  }

  // To the nearest of the picks, or to the centre at the origin.
  double squared_gap(Index row, const std::vector<Index>& picks) const {
    const auto to = [&](const double* centre) {
      double sum = 0;
      for (Index c = 0; c < 3; ++c) sum += std::pow(values[3 * row + c] - centre[c], 2);
      return sum;
    };
    double least = to(origin);
    for (const Index pick : picks) least = std::min(least, to(&values[3 * pick]));
    return least;
  }

  // Whether each pick has the largest gain per cost that fits, and no row fits after the last.
  template <class Gain>
  bool is_greedy(const std::vector<Index>& found, Gain gain) const {
    std::vector<Index> picks;
    const auto value = [&](Index row) {
      return fits(picks, row) ? gain(row, picks) / std::max(costs[row], 1e-30) : -1;
    };
    const auto best_value = [&] {
      double best = -1;
      for (const Index row : rows) best = std::max(best, value(row));
      return best;
    };
    for (const Index pick : found) {
      if (value(pick) < 0 || !close(value(pick), best_value(), 1e-4)) return false;
      picks.push_back(pick);
    }
    return best_value() < 0;
  }

  static constexpr double origin[3] = {};
  std::vector<Index> rows, groups, at_least, at_most;
  std::vector<double> values, costs;
  Index n;
  double total;
};

void test_what_fits(const Case& given) {
  Allowance allowance = given.allowance();
  expect(allowance.is_affordable() == given.can_be_completed({}), "whether a budget can be met");
  std::vector<Index> picks;
  bool agrees = true;
  for (const Index row : given.rows) {
    agrees &= allowance.fits(row) == given.fits(picks, row);
    if (!allowance.fits(row)) continue;
    allowance.take(row);
    picks.push_back(row);
  }
  expect(agrees, "the rows that fit");
}

void test_searches(const Case& given, int threads) {
  const Index size = Index(given.rows.size());
  const Rows rows(given.values.data(), size, 3), centre(Case::origin, 1, 3);
  Context context(threads);
  const auto distance = [&](Index row, const std::vector<Index>& picks) {
    return std::sqrt(given.squared_gap(row, picks));
  };
  expect(given.is_greedy(farthest_first(rows, centre, given.n, given.allowance(), context).rows,
                         distance),
         "max-min within a budget");

  const auto lowering = [&](Index row, std::vector<Index> picks) {
    double gain = 0;
    for (const Index target : given.rows) gain += given.squared_gap(target, picks);
    picks.push_back(row);
    for (const Index target : given.rows) gain -= given.squared_gap(target, picks);
    return gain;
  };
  const std::vector<double> weights(size, 1);
  CoverageProblem problem{rows, weights, rows, centre, Kernel::quadratic, 1};
  problem.allowance = given.allowance();
  const Picks picks = greedy_coverage(problem, given.n, 1, context);
  expect(given.is_greedy(picks.rows, lowering), "coverage within a budget");
  problem.matrix_bytes = problem.cache_bytes = 0;
  expect(greedy_coverage(problem, given.n, 1, context).rows == picks.rows, "and without caches");
}

void test_graph_takes_the_cheaper_copy() {
  current = "copies on a graph";
  const std::vector<double> values{0, 0, 5, 5}, costs{9, 1, 1, 9}, weights(4, 1);
  const std::vector<Index> everyone{0, 1, 2, 3};
  const Rows rows(values.data(), 4, 1);
  CoverageProblem problem{rows, weights, rows, rows.take({}), Kernel::gaussian, 1};
  problem.on_graph = true;
  problem.allowance.emplace(Budget{4, 4, costs, 2, {}, {}, {}}, everyone);
  Context context(1);
  expect(greedy_coverage(problem, 4, 1, context).rows == std::vector<Index>{1, 2}, "the picks");
}

}  // namespace

int main() {
  for (unsigned seed = 0; seed < 200; ++seed) test_what_fits(Case(seed, 12));
  for (unsigned seed = 0; seed < 20; ++seed) test_searches(Case(seed, 45), 1 + seed % 3);
  test_graph_takes_the_cheaper_copy();
  std::printf("%d passed, %d failed\n", passed, failed);
  return failed != 0;
}
