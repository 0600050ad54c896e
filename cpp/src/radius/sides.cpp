#include "sides.hpp"

#include "../costs.hpp"
#include "gbald/products.hpp"

namespace gbald {
namespace {

constexpr Index probed_rows = 1024, probed_queries = 256;
// A search that costs less than this, in the unit of costs.hpp, is not worth a probe.
constexpr double least_cost_to_probe = 3e7;

// The share of some pairs that are within reach in a projection on that many directions.
double passing_share(const Search& search, Index count, double squared_radius, Context& context) {
  Random random(0);
  const Rows rows = search.rows.take(random.spread(search.rows.size(), probed_rows));
  const Rows queries =
      search.queries().take(random.spread(search.queries().size(), probed_queries));
  const Search probe{rows, &queries, 1};
  const Projection projection(probe, count, context);
  const Search reduced = projection.reduced(1);
  std::vector<double> gaps(queries.size() * rows.size());
  distances(reduced.queries(), reduced.rows, gaps.data(), context);
  Index passing = 0;
  for (Index q = 0; q < queries.size(); ++q) {
    const double reach = projection.reach_of(q)(squared_radius);
    const auto from = gaps.begin() + q * rows.size();
    // A row that is in both samples says nothing about other pairs.
    passing += std::count_if(from, from + rows.size(),
                             [&](double gap) { return gap > 0 && gap <= reach; });
  }
  return double(passing) / double(gaps.size());
}

// The number of directions at which the search costs least, or 0 if projecting does not pay.
Index best_direction_count(const Search& search, double squared_radius, Context& context) {
  const Index columns = search.rows.columns();
  const double rows = double(search.rows.size()), queries = double(search.queries().size());
  const double pairs = search.foreign ? rows * queries : rows * rows / 2;
  const Index others = std::min(search.rows.size(), search.queries().size());
  if (!search.rows.is_euclidean() || others == 0) return 0;
  const auto comparing = [&](Index depth) { return pairs * ruled_out_pair_cost(depth, others); };
  double least = comparing(columns);
  if (least < least_cost_to_probe) return 0;

  // A pair that passes is first confirmed, and then both of its rows are fetched and measured.
  const double fetching =
      cost::fetch_a_row + double(search.rows.row_bytes()) / cost::bytes_fetched_in_a_nanosecond;
  const double measuring = 3 * fetching;
  Index best = 0;
  for (const Index count : {16, 32, 48, 64, 96, 128, 192, 256}) {
    const double projecting = (rows + queries) * double(count) * ruled_out_pair_cost(columns, 1);
    const double fixed = projecting + comparing(count);
    if (2 * count > columns || fixed >= least) break;
    const double total =
        fixed + pairs * measuring * passing_share(search, count, squared_radius, context);
    if (total < least) {
      least = total;
      best = count;
    }
  }
  return best;
}

}  // namespace

Side Side::take(std::span<const Index> listed) const {
  Side part{exact.take(listed), coarse.take(listed), {}, squared_radius, {}};
  part.numbers.reserve(listed.size());
  for (const Index i : listed) part.numbers.push_back(number(i));
  if (reaches.empty()) return part;
  part.reaches.reserve(listed.size());
  for (const Index i : listed) part.reaches.push_back(reaches[i]);
  return part;
}

Side Side::unprojected() const {
  return {exact, exact, std::vector(reaches.size(), squared_radius), squared_radius, numbers};
}

Sides::Sides(const Rows& rows, const Rows* queries, double squared_radius, Context& context)
    : search_{rows, queries, 1},
      rows_{rows, rows, {}, squared_radius, {}},
      queries_{search_.queries(),
               search_.queries(),
               std::vector<double>(search_.queries().size(), squared_radius),
               squared_radius,
               {}} {
  require_comparable(rows, search_.queries());
  require(squared_radius >= 0, "the radius must not be negative");
  const Index count = best_direction_count(search_, squared_radius, context);
  if (count == 0) return;
  projection_.emplace(search_, count, context);
  if (!projection_->usable()) return;
  const Search reduced = projection_->reduced(1);
  rows_.coarse = reduced.rows;
  queries_.coarse = reduced.queries();
  context.blocks(queries_.size(), grain(rows.columns()), [&](Index begin, Index end) {
    for (Index q = begin; q < end; ++q) {
      const double reach = projection_->reach_of(q)(squared_radius);
      queries_.reaches[q] = reach * reach;
    }
  });
}

}  // namespace gbald
