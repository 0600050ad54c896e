// The choice of method, and what is the same for all of them: duplicates and a row's own place.
#include "gbald/neighbors.hpp"

#include <cmath>

#include "../costs.hpp"
#include "../metric.hpp"
#include "search.hpp"
#include "search_index.hpp"

namespace gbald {
namespace {

// What `automatic` lets a tree spend on a query, in the unit of brute_cost(), before it prefers
// the approximate search: about the cost of that search.
double approximate_cost(const Search& search) {
  return double(search.queries().size()) * (cost::approximate_query(search.rows.columns()) +
                                            cost::approximate_neighbor * double(search.k));
}

bool may_approximate(const Search& search, Method method) {
  return method == Method::approximate ||
         (method == Method::automatic && search.rows.size() > exact_rows &&
          search.queries().size() > exact_rows);
}

// What a tree may cost for it to be used.
double tree_budget(const Search& search, Method method) {
  if (!search.rows.is_euclidean()) {
    require(method != Method::tree && method != Method::approximate,
            "trees and approximate search need Euclidean distances");
    return 0;
  }
  if (method == Method::tree) return infinity;
  if (method == Method::brute || method == Method::approximate) return 0;
  const double brute = brute_cost(search);
  return may_approximate(search, method) ? std::min(brute, approximate_cost(search)) : brute;
}

// Runs search(problem, sink) without the copies of a row beyond its first k. They can be nobody's
// neighbours, and as exact ties each would be compared in float64 with all the others.
template <class Run>
void without_excess_copies(const Search& search, const Sink& sink, Context& context, Run run) {
  const Index size = search.rows.size(), k = search.k;
  if (search.queries().size() <= 64 || size <= std::max<Index>(4 * k, 256))
    return run(search, sink);
  // Leaving a few copies in costs less than giving up an index.
  const SearchIndex* const index = search.rows.index();
  if (index && index->most_copies() <= std::max<Index>(k, 1024)) return run(search, sink);
  const std::vector<Index> first = first_copies(search.rows, context);
  std::vector<std::uint32_t> copies(size);
  bool excess = false;
  for (Index i = 0; i < size; ++i) excess |= ++copies[first[i]] > k;
  if (!excess) return run(search, sink);

  // Dropped copies are chained behind their first row, whose neighbours they share.
  std::vector<Index> kept, next(size, -1);
  std::fill(copies.begin(), copies.end(), 0);
  for (Index i = 0; i < size; ++i) {
    if (++copies[first[i]] <= k) {
      kept.push_back(i);
    } else {
      next[i] = next[first[i]];
      next[first[i]] = i;
    }
  }
  const Rows rows = search.rows.take(kept);
  run(Search{rows, search.foreign, k}, [&](Index query, std::span<const Neighbor> found) {
    std::vector<Neighbor> renumbered(found.begin(), found.end());
    for (Neighbor& neighbor : renumbered) neighbor.row = kept[neighbor.row];
    if (search.foreign) return sink(query, renumbered);
    for (Index copy = kept[query]; copy >= 0; copy = next[copy]) sink(copy, renumbered);
  });
}

void search_without_tree(const Search& search, Method method, bool capped, std::uint64_t seed,
                         const Sink& sink, Context& context) {
  if (!search.rows.is_euclidean()) {
    brute_search(search, sink, context);
  } else if (may_approximate(search, method) && suits_cells(search)) {
    if (projected_approximate_search(search, capped, seed, sink, context)) return;
    approximate_search(search, capped, seed, sink, context);
  } else if (method == Method::brute || !projected_search(search, sink, context)) {
    brute_search(search, sink, context);
  }
}

}  // namespace

void rough_search(const Search& search, Index probes, const Sink& sink, Context& context) {
  without_excess_copies(search, sink, context, [&](const Search& search, const Sink& sink) {
    if (!search.rows.is_euclidean()) return brute_search(search, sink, context);
    const double budget = std::min(brute_cost(search), approximate_cost(search) / 4);
    if (!tree_search(search, budget, sink, context)) search_probing(search, probes, sink, context);
  });
}

void knn(const Rows& rows, const Rows* queries, Index k, Method method, std::uint64_t seed,
         Index* indices, double* distances, Context& context, bool squared) {
  const Index own_rows = queries ? 0 : 1;
  require(k >= 1 && k <= rows.size() - own_rows, "k must be from 1 to the number of other rows");
  // A row finds itself too, so one more is sought. If lower copies crowd it out, the last goes.
  const Search search{rows, queries, k + own_rows};
  require_comparable(rows, search.queries());
  if (search.queries().size() == 0) return;
  const Sink store = [&](Index query, std::span<const Neighbor> found) {
    const Index own = queries ? -1 : query;
    for (Index to = query * k, from = 0; to < (query + 1) * k; ++to, ++from) {
      if (found[from].row == own) ++from;
      indices[to] = found[from].row;
      const double square = found[from].squared_distance;
      distances[to] = squared ? square : std::sqrt(square);
    }
  };
  without_excess_copies(search, store, context, [&](const Search& search, const Sink& sink) {
    if (tree_search(search, tree_budget(search, method), sink, context)) return;
    search_without_tree(search, method, false, seed, sink, context);
  });
}

void tour_scores(const Rows& rows, Index k, Method method, std::uint64_t seed, double* scores,
                 Context& context) {
  require(k >= 1 && k < rows.size(), "k must be from 1 to the number of other rows");
  // A row's distance of 0 to itself adds nothing to either sum.
  const Search search{rows, nullptr, k + 1};
  if (tree_tour(search, tree_budget(search, method), scores, context)) return;
  const Sink score = [&](Index query, std::span<const Neighbor> found) {
    double squares = 0, lengths = 0;
    for (const Neighbor& neighbor : found) {
      squares += neighbor.squared_distance;
      lengths += std::sqrt(neighbor.squared_distance);
    }
    scores[query] = lengths > 0 ? squares / lengths : 0;
  };
  without_excess_copies(search, score, context, [&](const Search& search, const Sink& sink) {
    search_without_tree(search, method, true, seed, sink, context);
  });
}

}  // namespace gbald
