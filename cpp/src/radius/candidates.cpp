#include "candidates.hpp"

#include "../neighbors/search_index.hpp"
#include "visits.hpp"

namespace gbald {
namespace {

bool suits_tree(const Rows& rows, Index queries) {
  return tree_bounds_hold(rows) && rows.size() >= 1024 && (queries >= 256 || has_tree(rows));
}

template <class T>
void search_tree(const Side& rows, const Side& queries, const CollectorOf& collector_of,
                 Context& context) {
  const SharedTree<T> shared = tree_of<T>(rows.coarse, context);
  const KdTree<T>& tree = *shared;
  std::atomic<bool> stopped{false};
  constexpr Index block = 256;
  context.parallel(ceil_div(queries.size(), block), [&](Index task, int worker) {
    const Index begin = task * block, end = std::min(begin + block, queries.size());
    Collector& collector = collector_of(worker);
    std::vector<Candidate> found;
    std::vector<std::uint32_t> open;
    double point[8];
    with_columns(tree.columns(), [&](auto columns) {
      for (Index q = begin; q < end && !stopped; ++q) {
        queries.coarse.load(q, point);
        const double reach = queries.reaches[q] * (1 + 1e-12);
        Index limit = collector.row_limit(q);
        for (open.assign(1, 0); !open.empty();) {
          const Index at = open.back();
          open.pop_back();
          if (tree.squared_distance_to_box(point, at, columns) > reach) continue;
          if (tree.lowest_row(at) >= limit) continue;
          const TreeNode node = tree.nodes()[at];
          if (node.left) {
            open.insert(open.end(), {node.left + 1, node.left});
            continue;
          }
          found.clear();
          for (Index p = node.begin; p < node.end; ++p) {
            if (squared_distance(point, tree.point(p), columns) > reach) continue;
            found.push_back({std::uint32_t(q), std::uint32_t(tree.row(p))});
          }
          if (found.empty()) continue;
          if (!collector.take(found)) stopped = true;
          limit = collector.row_limit(q);
        }
        if (q % 16 == 0) context.check();
      }
    });
  });
}

void search_tiles(const Side& rows, const Side& queries, const Partition& partition,
                  const CollectorOf& collector_of, Context& context) {
  const Frame frame(rows.coarse, {&queries.coarse});
  const Visits visits(rows, queries, partition, context);
  struct Group {
    Index cell;
    std::span<const Index> rows;
  };
  std::vector<Group> groups;
  const Index most = frame.filter_rows(queries.size());
  for (Index cell = 0; cell < visits.cell_count(); ++cell) {
    const std::span<const Index> members = visits.rows(cell);
    const Index size = Index(members.size()), step = even_step(size, most);
    for (Index first = 0; first < size; first += step) {
      groups.push_back({cell, members.subspan(first, std::min(step, size - first))});
    }
  }

  // A task takes some of the queries past one group of rows.
  const Index group_rows = std::min(most, rows.size()), count = Index(groups.size());
  const Index fewest_queries = std::max(frame.tile_grain(group_rows), group_rows / 2);
  const Index parts =
      std::clamp<Index>(queries.size() / fewest_queries, 1, ceil_div(4 * context.threads(), count));
  // Queries that will pass by many groups are rounded once for all of them.
  std::optional<RoundedRows> rounded;
  if (count >= 4 && frame.is_euclidean() && rounding_pays(frame.columns(), rows.size()) &&
      rounding_pays(frame.columns(), queries.size())) {
    rounded = round_rows(queries.coarse, frame, true, context);
  }
  std::vector<std::optional<Panels>> each_workers(context.threads());
  std::atomic<bool> stopped{false};
  context.parallel(count * parts, [&](Index task, int worker) {
    if (stopped) return;
    Collector& collector = collector_of(worker);
    const Group& group = groups[task / parts];
    const Index part = task % parts;
    std::vector<Index> visitors = visits.visitors(group.cell, part * queries.size() / parts,
                                                  (part + 1) * queries.size() / parts);
    std::erase_if(visitors, [&](Index q) { return collector.row_limit(q) <= group.rows[0]; });
    if (visitors.empty()) return;
    if (!each_workers[worker]) each_workers[worker].emplace(frame);
    Panels& panels = *each_workers[worker];
    panels.expect(Index(visitors.size()));
    if (rounded) panels.always_round();
    panels.assign(rows.coarse, group.rows);
    Strip strip(frame, queries.coarse, rounded ? &*rounded : nullptr);
    std::vector<Candidate> found;
    for (std::size_t i = 0; i < visitors.size() && !stopped; i += strip_rows) {
      if (i % 256 == 0) context.check();
      strip.load(std::span(visitors).subspan(i));
      for (Index r = 0; r < strip.size(); ++r) {
        strip.limits()[r] = frame.limit(queries.reaches[strip.row(r)]);
      }
      found.clear();
      for (const Hit& hit : strip.filter(panels)) {
        found.push_back({std::uint32_t(strip.row(hit.row)), std::uint32_t(panels.row(hit.column))});
      }
      if (!found.empty() && !collector.take(found)) stopped = true;
    }
  });
}

}  // namespace

void find_candidates(const Side& rows, const Side& queries, const Partition& partition,
                     const CollectorOf& collector_of, Context& context) {
  if (rows.size() == 0 || queries.size() == 0) return;
  if (!suits_tree(rows.coarse, queries.size())) {
    search_tiles(rows, queries, partition, collector_of, context);
  } else if (suits_float_tree(rows.coarse, context)) {
    search_tree<float>(rows, queries, collector_of, context);
  } else {
    search_tree<double>(rows, queries, collector_of, context);
  }
}

}  // namespace gbald
