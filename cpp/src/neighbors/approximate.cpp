// Approximate search by an inverted file. The rows are cut into cells of a fixed size, and each
// query meets, in tiles, the cells whose centres are nearest to it. How many cells that takes
// depends on the data, so it is measured on a sample of queries whose neighbours are known.
#include <cmath>

#include "cells.hpp"
#include "gbald/products.hpp"
#include "shortlists.hpp"

namespace gbald {
namespace {

constexpr double target_recall = 0.98;
constexpr Index sampled_queries = 256;
constexpr Index chunk_queries = 8192;

struct Effort {
  Index probes;  // Cells that a query meets ...
  Index nearby;  // ... chosen among this many around its home cell.
};

// How many of `centres` are nearer to each listed point than its own cells are.
void add_ranks(const Rows& points, const Rows& centres, const std::vector<Index>& own_cells,
               std::vector<Index>& ranks, Context& context) {
  const Index count = centres.size(), each = Index(own_cells.size()) / points.size();
  std::vector<double> all(points.size() * count);
  distances(points, centres, all.data(), context);
  ranks.resize(own_cells.size());
  context.blocks(Index(ranks.size()), grain(count), [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      const double *from = &all[i / each * count], own = from[own_cells[i]];
      ranks[i] = std::count_if(from, from + count, [&](double d) { return d < own; });
    }
  });
}

Effort calibrate(const Search& search, const Cells& cells, const std::vector<Index>& homes,
                 std::uint64_t seed, Context& context) {
  // With few neighbours a query, more queries are needed for the same precision.
  const Index count = sampled_queries * (search.k <= 3 ? 6 : search.k <= 10 ? 2 : 1);
  std::vector<Index> sample = Random(seed).spread(search.queries().size(), count);
  const Rows queries = search.queries().take(sample);
  const Index skip = !search.foreign, each = search.k - skip;  // A row always finds itself.
  std::vector<Index> true_cells(queries.size() * each);
  const Sink note = [&](Index query, std::span<const Neighbor> found) {
    for (Index j = 0; j < each; ++j)
      true_cells[query * each + j] = cells.cell_of[found[skip + j].row];
  };
  brute_search({search.rows, &queries, search.k}, note, context);

  std::vector<Index> from_query, from_home;
  add_ranks(queries, cells.centres(), true_cells, from_query, context);
  for (Index& query : sample) query = homes[query];
  add_ranks(cells.centres().take(sample), cells.centres(), true_cells, from_home, context);
  const Index probes = quantile(from_query, target_recall) + 1;
  return {probes, std::max(quantile(from_home, 0.999) + 1, 2 * probes)};
}

// Searches for the queries of consecutive home cells. They are near each other, so they share
// most of the cells that they probe, and each of those is packed once for all of them.
class Chunk {
 public:
  Chunk(const Search& search, const Cells& cells, const Frame& frame, std::span<const Index> listed)
      : search_(search),
        cells_(cells),
        frame_(frame),
        centres_(cells.centres()),
        queries_(search.queries().take(listed)),
        lists_(frame, search.rows, queries_, search.k),
        strip_(frame, queries_),
        panels_(frame) {}

  // Queries [begin, end) share a home, which is the first of the `nearby` cells.
  void choose_probes(Index begin, Index end, std::span<const Index> nearby, Index probes) {
    std::vector<Index> own = range(begin, end);
    meet(nearby[0], own, true);  // The home cell comes first, to set tight limits.
    panels_.expect(0);
    panels_.assign(centres_, nearby);
    const Index count = Index(nearby.size());
    Buffer<float> scratch(room_to_rank(count));
    for (Index i = begin; i < end; i += strip_rows) {
      strip_.load(i, end);
      const float* values = strip_.distances(panels_);
      for (Index r = 0; r < strip_.size(); ++r, values += strip_.stride()) {
        std::copy_n(values, count, scratch.begin());
        const float limit = value_of_rank(scratch.data(), count, std::min(probes, count) - 1);
        for (Index c = 1, left = probes; c < count; ++c) {
          if (values[c] <= limit && left-- > 0) {
            probes_.push_back({std::uint32_t(nearby[c]), std::uint32_t(i + r)});
          }
        }
      }
    }
  }

  void probe(Context& context) {
    const Groups askers(
        Index(probes_.size()), cells_.size(), [&](Index i) { return probes_[i].cell; },
        [&](Index i) { return probes_[i].query; });
    for (Index cell = 0; cell < cells_.size(); ++cell) {
      if (askers[cell].empty()) continue;
      context.check();
      meet(cell, askers[cell], false);
    }
  }

  std::span<const Neighbor> finish(Index query) { return lists_.finish(query, scratch_); }

 private:
  void meet(Index cell, std::span<const Index> askers, bool is_home) {
    const std::span<const Index> members = cells_.members[cell];
    const std::size_t step = 2 * frame_.panel_rows();
    panels_.expect(is_home ? 0 : Index(askers.size()));
    for (std::size_t first = 0; first < members.size(); first += step) {
      panels_.assign(search_.rows, members.subspan(first, std::min(step, members.size() - first)));
      for (std::size_t i = 0; i < askers.size(); i += strip_rows) {
        strip_.load(askers.subspan(i));
        if (is_home) {
          lists_.start(strip_, panels_, scratch_);
          continue;
        }
        for (Index r = 0; r < strip_.size(); ++r) strip_.limits()[r] = lists_.limit(strip_.row(r));
        for (const Hit& hit : strip_.filter(panels_)) {
          lists_.offer(strip_.row(hit.row), panels_.row(hit.column), hit.value,
                       strip_.slack(hit.row) + panels_.slack(hit.column));
        }
      }
    }
  }

  struct Probe {
    std::uint32_t cell, query;
  };
  const Search& search_;
  const Cells& cells_;
  const Frame& frame_;
  const Rows centres_, queries_;
  Shortlists lists_;
  Strip strip_;
  Panels panels_;
  Shortlists::Scratch scratch_;
  std::vector<Probe> probes_;
};

void search_cells(const Search& search, const Cells& cells, const std::vector<Index>& homes,
                  Effort effort, const Sink& sink, Context& context) {
  const Index count = search.queries().size();
  effort.nearby = std::min(effort.nearby, cells.size());
  const std::vector<Index> nearby = cells.nearby(effort.nearby, context);

  const Groups by_home(count, cells.size(), [&](Index i) { return homes[i]; }, std::identity{});
  const std::span<const Index> order = by_home.all();
  const Index chunks = round_up(ceil_div(count, chunk_queries), context.threads());
  const Frame frame(search.rows);
  std::vector<char> starved(count);
  context.parallel(chunks, [&](Index task, int) {
    context.report(double(task) / double(chunks));
    const Index first = task * count / chunks, length = (task + 1) * count / chunks - first;
    const std::span<const Index> listed = order.subspan(first, length);
    Chunk chunk(search, cells, frame, listed);
    for (Index begin = 0, end = 0; begin < length; begin = end) {
      context.check();
      const Index home = homes[listed[begin]];
      while (end < length && homes[listed[end]] == home) ++end;
      chunk.choose_probes(begin, end,
                          std::span(nearby).subspan(home * effort.nearby, effort.nearby),
                          effort.probes);
    }
    chunk.probe(context);
    for (Index i = 0; i < length; ++i) {
      if (i % 64 == 0) context.check();
      const std::span<const Neighbor> found = chunk.finish(i);
      starved[listed[i]] = Index(found.size()) < search.k;
      if (!starved[listed[i]]) sink(listed[i], found);
    }
  });
  // Queries whose cells held fewer than k rows are searched exactly.
  brute_search_marked(search, starved, sink, context);
}

}  // namespace

bool suits_cells(const Search& search) {
  return search.rows.size() >= 16 * std::max(cell_rows, search.k) &&
         search.queries().size() >= 8 * sampled_queries;
}

void approximate_search(const Search& search, bool capped, std::uint64_t seed, const Sink& sink,
                        Context& context) {
  const Index size = search.rows.size();
  if (!suits_cells(search)) return brute_search(search, sink, context);
  const Cells cells(search.rows, seed, context);
  const std::vector<Index> homes =
      search.foreign ? cells.nearest(*search.foreign, context) : cells.cell_of;
  Effort effort = calibrate(search, cells, homes, seed, context);
  if (capped) {
    const Index most = Index(std::log2(double(size))) + 8 * search.k / cell_rows;
    effort = {std::min(effort.probes, most), std::min(effort.nearby, 24 * most)};
  } else if (effort.probes > cells.size() / 3) {
    return brute_search(search, sink, context);  // The cells do not pay on such data.
  }
  search_cells(search, cells, homes, effort, sink, context);
}

void search_probing(const Search& search, Index probes, const Sink& sink, Context& context) {
  // Making cells and choosing among them costs about as much as probing this many more.
  constexpr Index overhead = 6, probes_for_a_home = 3, nearby_a_probe = 12;
  if (search.rows.size() <= (probes + overhead) * cell_rows || search.queries().size() < 1024) {
    return brute_search(search, sink, context);
  }
  const Cells cells(search.rows, 0, context);
  std::vector<Index> homes(search.queries().size());
  if (cells.size() <= 2 * (probes_for_a_home + overhead) * cell_rows / 3) {
    homes = cells.nearest(search.queries(), context);
  } else {
    const Sink note = [&](Index query, std::span<const Neighbor> found) {
      homes[query] = found[0].row;
    };
    search_probing({cells.centres(), &search.queries(), 1}, probes_for_a_home, note, context);
  }
  search_cells(search, cells, homes, {probes, nearby_a_probe * probes}, sink, context);
}

}  // namespace gbald
