// With a pick or a label for every few rows, nearly every row ends up covered by one of its nearest
// candidates, so only those pairs are kept. Alone they would hide what a pick does for a whole
// cluster, and a tight one would get many picks where one is enough. So the candidates are dealt
// into tiers, each a small share of the one below, and a target has neighbours in every tier: the
// rarer its tier, the farther a candidate is seen. The sum of the gains never exceeds the true one,
// except where the search missed a target's nearest centre.
#include "coverage_graph.hpp"

#include <utility>

#include "coverage_items.hpp"
#include "neighbors/search.hpp"
#include "simd/table.hpp"
#include "support.hpp"

namespace gbald {
namespace {

// A target's neighbours in one tier, and the cells that are probed for them.
struct Reach {
  Index neighbors, probes;
};
constexpr Reach in_lowest_tier{20, 20}, in_higher_tiers{8, 3}, among_centres{1, 16};
constexpr Index tier_ratio = 32;
constexpr Index most_neighbors = 2 * simd::max_lanes;

// Writes the kernel's value for each neighbour. `values` has room for most_neighbors.
void kernel_values(const CoverageProblem& problem, std::span<const Neighbor> found, float* values) {
  for (std::size_t i = 0; i < found.size(); ++i) {
    values[i] = float(std::min(found[i].squared_distance / problem.radius / problem.radius, 1e37));
  }
  simd::active().kernel_values(problem.kernel, values, Index(found.size()));
}

// Moves a random 1 / tier_ratio of the rows to a tier of their own.
std::vector<Index> promote(std::vector<Index>& rows, Random& random) {
  std::vector<Index> promoted = random.spread(Index(rows.size()), Index(rows.size()) / tier_ratio);
  for (Index& at : promoted) at = std::exchange(rows[at], -1);
  std::erase(rows, -1);
  return promoted;
}

void link(const CoverageProblem& problem, std::span<const float> covered,
          std::span<const Index> tier, Reach reach, std::vector<std::vector<Pair>>& pairs,
          Context& context) {
  struct Link {
    std::uint32_t candidate;
    float value;
  };
  const Index size = problem.targets.size(), count = Index(tier.size());
  const Index k = std::min(reach.neighbors, count);
  Buffer<Link> links(size * k);
  Buffer<std::uint8_t> useful(size);
  const Sink keep = [&](Index target, std::span<const Neighbor> found) {
    float values[most_neighbors] = {};
    kernel_values(problem, found, values);
    Index j = 0;
    for (; j < k && values[j] > covered[target]; ++j) {
      links[target * k + j] = {std::uint32_t(found[j].row), values[j]};
    }
    useful[target] = std::uint8_t(j);
  };
  rough_search({problem.candidates.take(tier), &problem.targets, k}, reach.probes, keep, context);

  // Each thread reads all the links, and files those of its own candidates.
  context.blocks(count, ceil_div(count, context.threads()), [&](Index begin, Index end) {
    const auto each_link = [&](auto visit) {
      for (Index target = 0; target < size; ++target) {
        if (target % 16'384 == 0) context.check();
        for (const Link link : std::span(&links[target * k], useful[target])) {
          if (link.candidate >= begin && link.candidate < end) visit(target, link);
        }
      }
    };
    std::vector<std::uint32_t> sizes(end - begin);
    each_link([&](Index, Link link) { ++sizes[link.candidate - begin]; });
    std::vector<Pair*> next(end - begin);
    for (Index c = begin; c < end; ++c) {
      pairs[tier[c]].resize(sizes[c - begin]);
      next[c - begin] = pairs[tier[c]].data();
    }
    each_link([&](Index target, Link link) {
      *next[link.candidate - begin]++ = {std::uint32_t(target), link.value};
    });
  });
}

}  // namespace

void cover_roughly(const CoverageProblem& problem, std::span<float> covered, Context& context) {
  if (problem.centres.size() == 0) return;
  const Sink keep = [&](Index target, std::span<const Neighbor> found) {
    float values[most_neighbors] = {};
    kernel_values(problem, found, values);
    covered[target] = values[0];
  };
  rough_search({problem.centres, &problem.targets, 1}, among_centres.probes, keep, context);
}

std::vector<std::vector<Pair>> neighbor_pairs(const CoverageProblem& problem,
                                              std::span<const Index> first,
                                              std::span<const float> covered, Context& context) {
  std::vector<Index> tier = range(0, problem.candidates.size());
  std::erase_if(tier, [&](Index row) { return first[row] != row; });
  std::vector<std::vector<Pair>> pairs(first.size());
  Random random(0);
  for (bool lowest = true; !tier.empty(); lowest = false) {
    std::vector<Index> above = promote(tier, random);
    link(problem, covered, tier, lowest ? in_lowest_tier : in_higher_tiers, pairs, context);
    tier = std::move(above);
  }
  return pairs;
}

std::vector<std::vector<Pair>> pairs_of_items(const CoverageProblem& problem,
                                              std::span<const Index> first,
                                              const std::vector<std::vector<Pair>>& of_rows,
                                              Context& context) {
  const auto best_first = [](Pair a, Pair b) {
    return a.target != b.target ? a.target < b.target : a.value > b.value;
  };
  const auto same_target = [](Pair a, Pair b) { return a.target == b.target; };
  std::vector<std::vector<Pair>> pairs(count_candidates(problem));
  const Index block = grain(1000 * rows_per_candidate(problem));
  context.blocks(Index(pairs.size()), block, [&](Index begin, Index end) {
    std::vector<Pair> joined;
    for (Index item = begin; item < end; ++item) {
      joined.clear();
      for (const Index row : rows_of(problem, item)) {
        joined.insert(joined.end(), of_rows[first[row]].begin(), of_rows[first[row]].end());
      }
      std::sort(joined.begin(), joined.end(), best_first);
      pairs[item].assign(joined.begin(), std::unique(joined.begin(), joined.end(), same_target));
    }
  });
  return pairs;
}

}  // namespace gbald
