// The searches within a radius. Each decides among the candidates in float64.
#include "gbald/radius.hpp"

#include <deque>

#include "../groups.hpp"
#include "candidates.hpp"

namespace gbald {
namespace {

// Duplicates among up to this many rows are settled in one step.
constexpr Index settled_together = 512;

// Measures candidates. It keeps the last few queries loaded, since tiles report eight in turn.
class Ruler {
 public:
  Ruler(const Side& rows, const Side& queries) : rows_(rows.exact), queries_(queries.exact) {
    std::fill_n(held_, slots, -1);
  }

  double squared_distance(Candidate pair) {
    const Index slot = pair.query % slots;
    if (held_[slot] != pair.query) points_[slot].set(queries_, held_[slot] = pair.query);
    return points_[slot].squared_distance(rows_, pair.row);
  }

 private:
  static constexpr Index slots = 16;
  const Rows &rows_, &queries_;
  Index held_[slots];
  Point points_[slots];
};

// Runs the search with a copy of `collector` for each thread, and returns the copies.
template <class Kind>
std::vector<Kind> collect(const Side& rows, const Side& queries, const Partition& partition,
                          const Kind& collector, Context& context) {
  std::vector<Kind> each_workers(context.threads(), collector);
  find_candidates(
      rows, queries, partition, [&](int worker) -> Collector& { return each_workers[worker]; },
      context);
  return each_workers;
}

struct AllPairs final : Collector {
  struct Found {
    Candidate pair;
    double squared_distance;
  };

  AllPairs(Ruler ruler, double squared_radius, std::atomic<Index>& room)
      : ruler(ruler), squared_radius(squared_radius), room(room) {}

  bool take(std::span<const Candidate> candidates) override {
    const std::size_t before = found.size();
    for (const Candidate pair : candidates) {
      const double square = ruler.squared_distance(pair);
      if (square <= squared_radius) found.push_back({pair, square});
    }
    return (room -= Index(found.size() - before)) >= 0;
  }

  Ruler ruler;
  double squared_radius;
  std::atomic<Index>& room;  // How many more pairs may be found.
  std::deque<Found> found;
};

struct LowestRow final : Collector {
  LowestRow(Ruler ruler, double squared_radius, std::span<std::atomic<Index>> lowest)
      : ruler(ruler), squared_radius(squared_radius), lowest(lowest) {}

  Index row_limit(Index query) const override {
    return lowest[query].load(std::memory_order_relaxed);
  }

  bool take(std::span<const Candidate> candidates) override {
    for (const Candidate pair : candidates) {
      Index limit = row_limit(pair.query);
      if (pair.row >= limit || ruler.squared_distance(pair) > squared_radius) continue;
      while (pair.row < limit && !lowest[pair.query].compare_exchange_weak(limit, pair.row)) {
      }
    }
    return true;
  }

  Ruler ruler;
  double squared_radius;
  std::span<std::atomic<Index>> lowest;
};

// The candidates whose row comes before their query, not yet measured.
struct EarlierRows final : Collector {
  Index row_limit(Index query) const override { return query; }

  bool take(std::span<const Candidate> candidates) override {
    for (const Candidate pair : candidates) {
      if (pair.row < pair.query) found.push_back(pair);
    }
    return true;
  }

  std::vector<Candidate> found;
};

std::vector<Index> lowest_rows(const Side& rows, const Side& queries, const Partition& partition,
                               Context& context) {
  std::vector<std::atomic<Index>> lowest(queries.size());
  for (auto& row : lowest) row.store(rows.size(), std::memory_order_relaxed);
  collect(rows, queries, partition, LowestRow({rows, queries}, rows.squared_radius, lowest),
          context);
  std::vector<Index> first(lowest.begin(), lowest.end());
  std::replace(first.begin(), first.end(), rows.size(), Index{-1});
  return first;
}

// The first half of the rows is settled first. Its kept rows then drop their duplicates from the
// second half, in one large search, and what is left of that half is settled in the same way. So
// rows only ever meet kept rows, and many copies of a row cost no more than as many other rows.
class Duplicates {
 public:
  Duplicates(const Rows& rows, double squared_radius, Context& context)
      : sides_(rows, nullptr, squared_radius, context),
        squared_radius_(squared_radius),
        context_(context),
        originals_(range(0, rows.size())) {}

  std::vector<Index> originals() && {
    settle(range(0, Index(originals_.size())), {});
    return std::move(originals_);
  }

 private:
  // The listed rows ascend, and no earlier kept row is near any of them. Returns those it keeps.
  // `given` is a partition of at least the listed rows, or an empty one.
  std::vector<Index> settle(std::span<const Index> listed, const Partition& given) {
    if (Index(listed.size()) <= settled_together) return settle_together(listed);
    const std::span<const Index> later = listed.subspan(listed.size() / 2);
    std::vector<Index> kept = settle(listed.first(listed.size() / 2), given);
    const std::optional<Partition> finer = finer_partition(kept, later, given);
    const Partition& partition = finer ? *finer : given;
    const std::vector<Index> first =
        lowest_rows(sides_.rows().take(kept), sides_.queries().take(later), partition, context_);
    std::vector<Index> left;
    for (std::size_t i = 0; i < later.size(); ++i) {
      if (first[i] < 0) {
        left.push_back(later[i]);
      } else {
        originals_[later[i]] = kept[first[i]];
      }
    }
    const std::vector<Index> also_kept = settle(left, partition);
    kept.insert(kept.end(), also_kept.begin(), also_kept.end());
    return kept;
  }

  // Cuts new cells if the search can use far more of them. They hold the later rows too, so that
  // they serve again when those rows are compared with each other.
  std::optional<Partition> finer_partition(std::span<const Index> kept,
                                           std::span<const Index> later, const Partition& given) {
    if (Partition::count_for(Index(kept.size()), Index(later.size())) <= 2 * given.count())
      return {};
    std::vector<Index> both(kept.begin(), kept.end());
    both.insert(both.end(), later.begin(), later.end());
    // A later row meets the kept rows, and then about half as many of its own half.
    const Index meetings = Index(kept.size()) * 3 / 2;
    return Partition(sides_.rows().take(both), sides_.queries().take(later), meetings, context_);
  }

  std::vector<Index> settle_together(std::span<const Index> listed) {
    if (listed.empty()) return {};
    const double done = double(listed.back()) / double(originals_.size());
    context_.report(done * done);
    const Side rows = sides_.rows().take(listed), queries = sides_.queries().take(listed);
    std::vector<Candidate> pairs;
    for (const EarlierRows& some : collect(rows, queries, {}, EarlierRows{}, context_)) {
      pairs.insert(pairs.end(), some.found.begin(), some.found.end());
    }
    // Row by row in ascending order: a row that is still kept when its turn comes stays kept.
    const Groups near(
        Index(pairs.size()), rows.size(), [&](Index i) { return pairs[i].row; },
        [&](Index i) { return pairs[i].query; });
    const auto is_kept = [&](Index i) { return originals_[listed[i]] == listed[i]; };
    std::vector<Index> kept;
    Point point;
    for (Index i = 0; i < rows.size(); ++i) {
      if (!is_kept(i)) continue;
      kept.push_back(listed[i]);
      point.set(rows.exact, i);
      for (const Index later : near[i]) {
        if (is_kept(later) && point.squared_distance(rows.exact, later) <= squared_radius_) {
          originals_[listed[later]] = listed[i];
        }
      }
    }
    return kept;
  }

  const Sides sides_;
  const double squared_radius_;
  Context& context_;
  std::vector<Index> originals_;
};

}  // namespace

std::optional<NearPairs> pairs_within(const Rows& rows, const Rows& queries, double squared_radius,
                                      Index most_pairs, Context& context) {
  require(most_pairs >= 0, "the limit on pairs must not be negative");
  const Sides sides(rows, &queries, squared_radius, context);
  std::atomic<Index> room{most_pairs};
  const AllPairs collector({sides.rows(), sides.queries()}, squared_radius, room);
  const Partition partition(sides.rows(), sides.queries(), rows.size(), context);
  std::vector<AllPairs> collected =
      collect(sides.rows(), sides.queries(), partition, collector, context);
  if (room < 0) return {};

  NearPairs pairs{std::vector<Index>(queries.size() + 1), {}, {}};
  for (const AllPairs& some : collected) {
    context.check();
    for (const AllPairs::Found& found : some.found) ++pairs.starts[found.pair.query + 1];
  }
  std::partial_sum(pairs.starts.begin(), pairs.starts.end(), pairs.starts.begin());
  pairs.rows.resize(pairs.starts.back());
  pairs.squared_distances.resize(pairs.starts.back());
  std::vector<Index> next = pairs.starts;
  for (AllPairs& some : collected) {
    for (; !some.found.empty(); some.found.pop_front()) {
      const auto [pair, square] = some.found.front();
      const Index at = next[pair.query]++;
      if (at % 65'536 == 0) context.check();
      pairs.rows[at] = std::int32_t(pair.row);
      pairs.squared_distances[at] = square;
    }
  }
  const Index each = pairs.starts.back() / std::max<Index>(queries.size(), 1);
  context.blocks(queries.size(), grain(50 * each + 10), [&](Index begin, Index end) {
    std::vector<std::pair<std::int32_t, double>> sorted;
    for (Index q = begin; q < end; ++q) {
      const Index first = pairs.starts[q], count = pairs.starts[q + 1] - first;
      sorted.resize(count);
      for (Index i = 0; i < count; ++i) {
        sorted[i] = {pairs.rows[first + i], pairs.squared_distances[first + i]};
      }
      std::sort(sorted.begin(), sorted.end());
      for (Index i = 0; i < count; ++i) {
        std::tie(pairs.rows[first + i], pairs.squared_distances[first + i]) = sorted[i];
      }
    }
  });
  return pairs;
}

std::vector<Index> first_within(const Rows& rows, const Rows& queries, double squared_radius,
                                Context& context) {
  // A later copy of a row is never the lowest, and each would be a candidate of the same queries.
  std::vector<Index> distinct = range(0, rows.size());
  if (queries.size() > 1024) {
    const std::vector<Index> copy_of = first_copies(rows, context);
    std::erase_if(distinct, [&](Index row) { return copy_of[row] != row; });
  }
  const Rows searched = rows.take(distinct);
  const Sides sides(searched, &queries, squared_radius, context);
  const Partition partition(sides.rows(), sides.queries(), searched.size(), context);
  std::vector<Index> first = lowest_rows(sides.rows(), sides.queries(), partition, context);
  for (Index& row : first) row = row < 0 ? -1 : distinct[row];
  return first;
}

std::vector<Index> find_originals(const Rows& rows, double squared_radius, Context& context) {
  if (squared_radius == 0) return first_copies(rows, context);
  return Duplicates(rows, squared_radius, context).originals();
}

}  // namespace gbald
