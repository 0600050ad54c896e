// Exact search over all pairs.
#include <cmath>

#include "../costs.hpp"
#include "../groups.hpp"
#include "cells.hpp"
#include "gbald/products.hpp"
#include "shortlists.hpp"

namespace gbald {
namespace {

// Rows stream past in stretches of this many, in a scattered order. In their own order, sorted
// rows would each be nearer than the last, and none would be filtered out.
constexpr Index stretch = 128;

template <class Visit>
void each_strip(Strip& strip, std::span<const Index> listed, Context& context, Visit visit) {
  const Index size = Index(listed.size()), count = ceil_div(size, stretch);
  Index step = Index(double(count) * 0.618) + 1;
  while (std::gcd(step, count) != 1) ++step;
  for (Index done = 0, at = 0; done < count; ++done, at = (at + step) % count) {
    context.check();
    const Index stop = std::min(size, (at + 1) * stretch);
    for (Index i = at * stretch; i < stop; i += strip_rows) {
      strip.load(listed.subspan(i, stop - i));
      visit();
    }
  }
}

// Offers the listed rows to the lists of the queries in the panels. With `mutual`, rows and lists
// share their numbers, and each row's list gets the panels' rows too.
void meet(Strip& strip, std::span<const Index> listed, Panels& panels, Shortlists& lists,
          bool mutual, Context& context) {
  float* const limits = panels.limits();
  for (Index c = 0; c < panels.size(); ++c) limits[c] = lists.limit(panels.row(c));
  each_strip(strip, listed, context, [&] {
    for (Index r = 0; mutual && r < strip.size(); ++r) {
      strip.limits()[r] = lists.limit(strip.row(r));
    }
    for (const Hit& hit : strip.filter(panels)) {
      const Index row = strip.row(hit.row), list = panels.row(hit.column);
      const float slack = strip.slack(hit.row) + panels.slack(hit.column);
      lists.offer(list, row, hit.value, slack);
      limits[hit.column] = lists.limit(list);
      if (mutual) lists.offer(row, list, hit.value, slack);
    }
  });
}

// Whether, in a sample, a row's nearest other row tends to be clearly nearer than a typical one.
bool looks_clustered(const Rows& rows, Context& context) {
  constexpr Index sampled = 768, queries = 32;
  const Rows sample = rows.take(Random(0).spread(rows.size(), sampled));
  std::vector<double> gaps(queries * sampled);
  distances(sample.take(Random(0).spread(sampled, queries)), sample, gaps.data(), context);
  Index clear = 0;
  for (auto from = gaps.begin(); from != gaps.end(); from += sampled) {
    std::sort(from, from + sampled);
    if (from[1] < 0.78 * from[sampled / 2]) ++clear;  // The first is the row itself.
  }
  return 2 * clear > queries;
}

// For a long search, the rows in an order in which near ones tend to be together. A row's own part
// then gives it a tight limit, and few later pairs pass the filter.
std::vector<Index> search_order(const Rows& rows, Context& context) {
  const bool is_long = rows.is_euclidean() && rows.size() >= 16'000 && rows.columns() >= 128;
  if (!is_long || !looks_clustered(rows, context)) return range(0, rows.size());
  const Cells cells(rows, 0, context);
  return {cells.members.all().begin(), cells.members.all().end()};
}

// Distances are symmetric, so each pair is computed once. The rows are cut into parts that meet
// as in a round-robin tournament: no list is in two tasks of a round, so nothing is locked.
void search_among(const Search& search, const Sink& sink, Context& context) {
  const Rows& rows = search.rows;
  const Index size = rows.size();
  const Frame frame(rows);
  Shortlists lists(frame, rows, rows, search.k);
  // Threads wait for each other after each round, so a single match must be worth one.
  const double worth = std::sqrt(double(size) / double(frame.tile_grain(size)));
  const Index threads = std::clamp<Index>(Index(worth / 2 + 1.3), 1, context.threads());
  // Parts of about 1,500 rows keep their lists in the cache.
  const bool whole = threads == 1 && size <= frame.panel_rows();
  const Index parts = whole ? 1 : 2 * threads * ceil_div(size, 3072 * threads);
  const auto start = [&](Index part) { return std::min(size, round_up(part * size / parts, 16)); };
  const std::vector<Index> order = search_order(rows, context);
  const auto between = [&](Index begin, Index end) {
    return std::span(order).subspan(begin, end - begin);
  };
  std::vector<Panels> each_workers(context.threads(), Panels(frame));
  const auto match = [&](Index a, Index b, Panels& panels) {
    Strip strip(frame, rows);
    Shortlists::Scratch scratch;
    const Index visitors = a == b ? 0 : start(a + 1) - start(a), count = start(b + 1) - start(b);
    const Index step = even_step(count, frame.filter_rows(visitors));
    for (Index first = start(b); first < start(b + 1); first += step) {
      const Index last = std::min(first + step, start(b + 1));
      panels.expect(a == b ? first - start(a) : visitors);
      panels.assign(rows, between(first, last));
      if (a == b) {
        each_strip(strip, between(first, last), context,
                   [&] { lists.start(strip, panels, scratch); });
      }
      meet(strip, between(start(a), a == b ? first : start(a + 1)), panels, lists, true, context);
    }
  };
  const Index tasks = threads == 1 ? 1 : parts;
  context.parallel(tasks, [&](Index task, int worker) {
    for (Index part = task; part < parts; part += tasks) match(part, part, each_workers[worker]);
  });
  for (Index round = 0, circle = parts - 1; round < circle; ++round) {
    context.report(double(round + 1) / double(parts));
    context.parallel(parts / 2, [&](Index pair, int worker) {
      const Index other = pair ? (round + circle - pair) % circle : circle;
      match((round + pair) % circle, other, each_workers[worker]);
    });
  }
  // In this order, most of the rows that a list measures are still in the cache.
  std::vector<Index> keys(size);
  context.blocks(size, grain(4 * search.k), [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) keys[i] = lists.key(i);
  });
  const Groups by_key(size, size, [&](Index i) { return keys[i]; }, std::identity{});
  const Index block = whole ? size : grain(search.k * (rows.columns() / 2 + 150));
  context.blocks(size, block, [&](Index begin, Index end) {
    Shortlists::Scratch scratch;
    for (const Index i : by_key.all().subspan(begin, end - begin))
      sink(i, lists.finish(i, scratch));
  });
}

// Each task takes a block of queries past the rows. With too few blocks for the threads, the rows
// are split as well, and the partial results merged.
void search_foreign(const Search& search, const Sink& sink, Context& context) {
  const Rows &rows = search.rows, &queries = search.queries();
  const Index size = rows.size(), k = search.k;
  const Frame frame(rows, {&queries});
  const Index step = even_step(queries.size(), frame.filter_rows(size));
  const Index blocks = ceil_div(queries.size(), step);
  const Index smallest_part = std::max(64 * k, 4 * frame.tile_grain(queries.size()));
  const Index parts =
      std::max<Index>(1, std::min(context.threads() / std::gcd<Index>(blocks, context.threads()),
                                  blocks < 4 * context.threads() ? size / smallest_part : 1));
  const std::vector<Index> all = range(0, size);
  std::vector<Neighbor> partial(parts > 1 ? queries.size() * parts * k : 0);
  context.parallel(blocks * parts, [&](Index task, int) {
    context.report(double(task) / double(blocks * parts));
    const Index first = task / parts * step, part = task % parts;
    const Rows block = queries.take(range(first, std::min(first + step, queries.size())));
    Shortlists lists(frame, rows, block, k);
    Strip strip(frame, rows);
    Panels panels(frame);
    panels.expect(size / parts);
    panels.assign(block, 0, block.size());
    const Index begin = part * size / parts, end = (part + 1) * size / parts;
    meet(strip, std::span(all).subspan(begin, end - begin), panels, lists, false, context);
    Shortlists::Scratch scratch;
    for (Index i = 0; i < block.size(); ++i) {
      context.check();
      const std::span<const Neighbor> found = lists.finish(i, scratch);
      if (parts == 1) {
        sink(first + i, found);
      } else {
        std::copy(found.begin(), found.end(), &partial[((first + i) * parts + part) * k]);
      }
    }
  });
  for (Index i = 0; parts > 1 && i < queries.size(); ++i) {
    const std::span found(&partial[i * parts * k], parts * k);
    std::partial_sort(found.begin(), found.begin() + k, found.end());
    sink(i, found.first(k));
  }
}

}  // namespace

void brute_search(const Search& search, const Sink& sink, Context& context) {
  (search.foreign ? search_foreign : search_among)(search, sink, context);
}

void brute_search_marked(const Search& search, std::span<const char> marks, const Sink& sink,
                         Context& context) {
  std::vector<Index> listed = range(0, Index(marks.size()));
  std::erase_if(listed, [&](Index query) { return !marks[query]; });
  if (listed.empty()) return;
  const Rows queries = search.queries().take(listed);
  const Sink renumber = [&](Index i, std::span<const Neighbor> found) { sink(listed[i], found); };
  search_foreign({search.rows, &queries, search.k}, renumber, context);
}

double brute_cost(const Search& search) {
  const double rows = double(search.rows.size()), queries = double(search.queries().size());
  const double k = double(search.k);
  const double pairs =
      search.foreign ? rows * (queries + cost::pairs_to_place_a_row) : rows * rows / 2;
  const Index columns = search.rows.columns();
  const Index others = std::min(search.queries().size(), filter_rows(columns, search.rows.size()));
  // A list fills twice over, and then takes rows as often as a random order beats its limit.
  const double offers = (k + 4) * (2 + 1.5 * std::log(rows / k));
  return pairs * filtered_pair_cost(columns, others) + queries * offers * cost::offer_to_a_list;
}

}  // namespace gbald
