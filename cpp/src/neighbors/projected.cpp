// Exact search through a projection. Images and other real data keep most of their variance in a
// few directions, so all pairs are compared along those alone, which gives lower bounds. Each query
// then measures its nearest few in full, until the next bound is beyond its k-th distance. If its
// list ends first, it is searched by brute force. A probe tells how long the lists should be.
#include "../directions.hpp"
#include "shortlists.hpp"

namespace gbald {
namespace {

constexpr Index most_directions = 256;
constexpr Index probed_queries = 48;

class Projection {
 public:
  Projection(const Rows& rows, Index count, Context& context)
      : frame_(rows),
        values_(main_directions(rows, frame_, count, context)),
        directions_(values_.data(), count, rows.columns()),
        direction_frame_(directions_, std::vector<double>(rows.columns()).data()),
        panels_(direction_frame_) {
    panels_.assign(directions_, 0, count);
  }

  // The rows' coordinates, in the frame's units. Empty if a row is too far out for float32.
  Buffer<float> of(const Rows& rows, Context& context) const {
    const Index count = directions_.size();
    const float unit = float(-0.5 / direction_frame_.factor());
    Buffer<float> out(rows.size() * count);
    std::atomic<bool> fits{true};
    context.blocks(rows.size(), 8 * tile_grain(count, rows.columns()), [&](Index begin, Index end) {
      Strip strip(frame_, rows);
      for (Index i = begin; i < end; i += strip_rows) {
        strip.load(i, end);
        const float* values = strip.products(panels_);
        for (Index r = 0; r < strip.size(); ++r, values += strip.stride()) {
          if (strip.slack(r) == infinity32) fits = false;
          for (Index c = 0; c < count; ++c) out[(i + r) * count + c] = values[c] * unit;
        }
      }
    });
    return fits ? std::move(out) : Buffer<float>{};
  }

  // For one query: how far its projection can be from that of a row at a given squared distance.
  auto reach_of(const Rows& queries, Index query) const {
    const double error = projection_error(frame_, directions_.size()), factor = frame_.factor();
    const double length = std::sqrt(queries.squared_distance(frame_.origin(), query)) * factor;
    return [=](double squared_distance) {
      return std::sqrt(squared_distance) * factor * (1 + 2 * error) + 2 * error * length + 1e-15;
    };
  }

 private:
  const Frame frame_;
  const std::vector<double> values_;
  const Rows directions_;
  const Frame direction_frame_;
  Panels panels_;
};

// The list length that costs least, or 0 if brute force is cheaper. `reduced` is the same search
// among the projections.
Index choose_length(const Search& search, const Search& reduced, const Projection& projection,
                    Context& context) {
  const std::vector<Index> probed = Random(0).spread(search.queries().size(), probed_queries);
  const Rows queries = search.queries().take(probed);
  std::vector<double> reaches(probed.size());
  const Sink note = [&](Index i, std::span<const Neighbor> found) {
    reaches[i] = projection.reach_of(queries, i)(found.back().squared_distance);
  };
  brute_search({search.rows, &queries, search.k}, note, context);

  // A list proves a query's neighbours if it ends with a row that is out of reach.
  const Rows reduced_queries = reduced.queries().take(probed);
  const Index longest = std::min(search.rows.size(), 8 * search.k + 64);
  std::vector<Index> needs(probed.size());
  const Sink count = [&](Index i, std::span<const Neighbor> bounds) {
    needs[i] = 1 + std::count_if(bounds.begin(), bounds.end(), [&](const Neighbor& bound) {
                 return std::sqrt(bound.squared_distance) <= reaches[i];
               });
  };
  brute_search({reduced.rows, &reduced_queries, longest}, count, context);

  std::sort(needs.begin(), needs.end());
  const double all = double(search.queries().size()), each = all / double(needs.size());
  const double afresh = brute_cost({search.rows, &search.queries(), search.k}) / all;
  const double measuring = 30 + double(search.rows.row_bytes()) / 12;
  double least = 0.85 * brute_cost(search), measured = 0;
  Index best = 0;
  for (std::size_t i = 0; i < needs.size() && needs[i] <= longest; ++i) {
    measured += double(needs[i]);
    const double unproven = double(needs.size() - i);  // One more than the probe shows.
    const double cost = brute_cost({reduced.rows, reduced.foreign, needs[i]}) +
                        each * (measured + unproven * double(needs[i])) * measuring +
                        each * unproven * afresh;
    if (cost < least) best = needs[i];
    least = std::min(least, cost);
  }
  return best;
}

// The k nearest rows of a query, ascending; none unless its list of `bounds` proves them so.
std::vector<Neighbor> verify(const Search& search, const Projection& projection, Index query,
                             std::span<const Neighbor> bounds) {
  std::vector<double> point(search.rows.columns());
  search.queries().load(query, point.data());
  const auto reach = projection.reach_of(search.queries(), query);
  std::vector<Neighbor> found(bounds.begin(), bounds.begin() + search.k);
  measure(search.rows, point.data(), found);
  std::make_heap(found.begin(), found.end());
  const auto rules_out = [&](const Neighbor& bound) {
    return std::sqrt(bound.squared_distance) > reach(found.front().squared_distance);
  };
  for (std::size_t next = search.k; next < bounds.size() && !rules_out(bounds[next]);) {
    Neighbor batch[4];
    const std::span more(batch, std::min<std::size_t>(4, bounds.size() - next));
    for (Neighbor& neighbor : more) neighbor = bounds[next++];
    measure(search.rows, point.data(), more);
    for (const Neighbor& neighbor : more) {
      if (!(neighbor < found.front())) continue;
      std::pop_heap(found.begin(), found.end());
      found.back() = neighbor;
      std::push_heap(found.begin(), found.end());
    }
  }
  if (!rules_out(bounds.back())) return {};
  std::sort_heap(found.begin(), found.end());
  return found;
}

}  // namespace

bool projected_search(const Search& search, const Sink& sink, Context& context) {
  const Rows &rows = search.rows, &queries = search.queries();
  const Index columns = rows.columns(), count = std::min(columns / 64 * 16, most_directions);
  // Projecting and probing must be cheap beside brute force, since they may show nothing.
  const double projected = double(rows.size() + (search.foreign ? queries.size() : 0));
  const double pairs = double(rows.size()) * double(queries.size()) / (search.foreign ? 1 : 2);
  if (count == 0 || 12 * double(count) * (2 * projected + 100 * double(count)) > 2 * pairs) {
    return false;
  }

  const Projection projection(rows, count, context);
  const Buffer<float> row_values = projection.of(rows, context);
  const Buffer<float> query_values =
      search.foreign ? projection.of(queries, context) : Buffer<float>{};
  if (row_values.empty() || (search.foreign && query_values.empty())) return false;
  const Rows reduced_rows(row_values.data(), rows.size(), count);
  const Rows reduced_queries(query_values.data(), queries.size(), count);
  Search reduced{reduced_rows, search.foreign ? &reduced_queries : nullptr, search.k};
  reduced.k = choose_length(search, reduced, projection, context);
  if (reduced.k == 0) return false;

  std::vector<char> unproven(queries.size());
  const Sink check = [&](Index query, std::span<const Neighbor> bounds) {
    const std::vector<Neighbor> found = verify(search, projection, query, bounds);
    unproven[query] = found.empty();
    if (!found.empty()) sink(query, found);
  };
  brute_search(reduced, check, context);
  brute_search_marked(search, unproven, sink, context);
  return true;
}

}  // namespace gbald
