// Search through a projection. Images and other real data keep most of their variance in a few
// directions, so rows are compared along those alone, which gives lower bounds. Each query then
// measures its nearest few in full, until the next bound is beyond its k-th distance. If its list
// ends first, an exact search turns to brute force for it. A probe tells how long lists should be.
#include "../costs.hpp"
#include "projection.hpp"
#include "shortlists.hpp"

namespace gbald {
namespace {

using List = std::vector<Neighbor>;

// Some queries, each with its true neighbours and the `length` rows whose projections are nearest.
struct Probe {
  Probe(const Search& search, const Projection& projection, Index count, Index length,
        Context& context)
      : queries(Random(0).spread(search.queries().size(), count)),
        neighbors(lists(search, context)),
        bounds(lists(projection.reduced(std::min(length, search.rows.size())), context)) {}

  std::vector<List> lists(const Search& search, Context& context) const {
    std::vector<List> all(queries.size());
    const Rows listed = search.queries().take(queries);
    const Sink keep = [&](Index i, std::span<const Neighbor> found) {
      all[i].assign(found.begin(), found.end());
    };
    brute_search({search.rows, &listed, search.k}, keep, context);
    return all;
  }

  const std::vector<Index> queries;
  const std::vector<List> neighbors, bounds;
};

// The list length at which an exact search costs least, or 0 if brute force is cheaper.
Index length_to_prove(const Search& search, const Projection& projection, Context& context) {
  const Probe probe(search, projection, 48, 8 * search.k + 64, context);
  // A list proves a query's neighbours if it ends with a row that is out of reach.
  std::vector<Index> needs(probe.queries.size(), 1);
  for (std::size_t i = 0; i < needs.size(); ++i) {
    const double reach =
        projection.reach_of(probe.queries[i])(probe.neighbors[i].back().squared_distance);
    for (const Neighbor& bound : probe.bounds[i])
      needs[i] += bound.squared_distance <= reach * reach;
  }
  std::sort(needs.begin(), needs.end());

  const double all = double(search.queries().size()), each = all / double(needs.size());
  const double afresh = brute_cost({search.rows, &search.queries(), search.k}) / all;
  const double measuring =
      cost::fetch_a_row + double(search.rows.row_bytes()) / cost::bytes_fetched_in_a_nanosecond;
  double least = brute_cost(search), measured = 0;
  Index best = 0;
  for (std::size_t i = 0; i < needs.size() && needs[i] <= Index(probe.bounds[0].size()); ++i) {
    measured += double(needs[i]);
    const double unproven = double(needs.size() - i);  // One more than the probe shows.
    const double total = brute_cost(projection.reduced(needs[i])) +
                         each * (measured + unproven * double(needs[i])) * measuring +
                         each * unproven * afresh;
    if (total < least) best = needs[i];
    least = std::min(least, total);
  }
  return best;
}

// A list length that holds 99% of the true neighbours, or 0 if no short one does.
Index length_to_recall(const Search& search, const Projection& projection, Context& context) {
  const Probe probe(search, projection, std::max<Index>(48, 600 / search.k), 2 * search.k + 4,
                    context);
  std::vector<Index> ranks;
  for (std::size_t i = 0; i < probe.queries.size(); ++i) {
    const List& bounds = probe.bounds[i];
    for (const Neighbor& neighbor : probe.neighbors[i]) {
      ranks.push_back(
          std::find_if(bounds.begin(), bounds.end(),
                       [&](const Neighbor& bound) { return bound.row == neighbor.row; }) -
          bounds.begin());
    }
  }
  const Index rank = quantile(ranks, 0.99), longest = Index(probe.bounds[0].size());
  return rank < longest ? std::clamp(rank + 3, search.k, longest) : 0;
}

// Writes the k nearest rows among a query's `bounds`, ascending, and says if no other is nearer.
bool nearest_among(const Search& search, const Projection& projection, Index query,
                   std::span<const Neighbor> bounds, List& found) {
  Point point;
  point.set(search.queries(), query);
  found.assign(bounds.begin(), bounds.begin() + search.k);
  measure(search.rows, point, found);
  std::make_heap(found.begin(), found.end());
  const auto rules_out = [&, reach = projection.reach_of(query)](const Neighbor& bound) {
    return std::sqrt(bound.squared_distance) > reach(found.front().squared_distance);
  };
  for (std::size_t next = search.k; next < bounds.size() && !rules_out(bounds[next]);) {
    Neighbor batch[4];
    const std::span more(batch, std::min<std::size_t>(4, bounds.size() - next));
    for (Neighbor& neighbor : more) neighbor = bounds[next++];
    measure(search.rows, point, more);
    for (const Neighbor& neighbor : more) {
      if (!(neighbor < found.front())) continue;
      std::pop_heap(found.begin(), found.end());
      found.back() = neighbor;
      std::push_heap(found.begin(), found.end());
    }
  }
  const bool proven = rules_out(bounds.back());
  std::sort_heap(found.begin(), found.end());
  return proven;
}

}  // namespace

bool projected_search(const Search& search, const Sink& sink, Context& context) {
  const double pairs = double(search.rows.size()) * double(search.queries().size());
  const Index count = Projection::count_for(search, search.foreign ? pairs : pairs / 2);
  if (count == 0) return false;
  const Projection projection(search, count, context);
  const Index length = projection.usable() ? length_to_prove(search, projection, context) : 0;
  if (length == 0) return false;

  std::vector<char> unproven(search.queries().size());
  const Sink check = [&](Index query, std::span<const Neighbor> bounds) {
    List found;
    unproven[query] = !nearest_among(search, projection, query, bounds, found);
    if (!unproven[query]) sink(query, found);
  };
  brute_search(projection.reduced(length), check, context);
  brute_search_marked(search, unproven, sink, context);
  return true;
}

bool projected_approximate_search(const Search& search, bool capped, std::uint64_t seed,
                                  const Sink& sink, Context& context) {
  const double met = std::min(double(search.rows.size()) / 8, 4000.0);  // Rows that a query meets.
  const Index count = Projection::count_for(search, met * double(search.queries().size()));
  if (count == 0) return false;
  const Projection projection(search, count, context);
  const Index length = projection.usable() ? length_to_recall(search, projection, context) : 0;
  if (length == 0) return false;

  const Sink rank = [&](Index query, std::span<const Neighbor> bounds) {
    List found;
    nearest_among(search, projection, query, bounds, found);
    sink(query, found);
  };
  approximate_search(projection.reduced(length), capped, seed, rank, context);
  return true;
}

}  // namespace gbald
