// Exact search in a kd-tree, a packet of neighbouring queries at a time.
#include <cmath>
#include <utility>

#include "../costs.hpp"
#include "search.hpp"
#include "search_index.hpp"

namespace gbald {
namespace {

constexpr Index probed_packets = 16;
// A packet costs k^2 and cannot be interrupted, so a larger k is left to brute force.
constexpr Index largest_k = 2048;

// One thread's packet and its buffers.
template <class T>
class Searcher {
 public:
  const Index lanes = tree_kernels<T>().lanes;

  // It keeps `kept` distances a lane, and with `positions` which points they belong to.
  Searcher(const KdTree<T>& tree, const KdTree<T>& queries, Index kept, bool positions)
      : tree_(tree),
        queries_(queries),
        stack_(tree.depth() + 2),
        lanes_(tree.columns() * lanes),
        best_(kept * lanes),
        positions_(positions ? kept * lanes : 0, 0),
        point_(tree.columns()),
        packet_{tree.nodes(),   tree.box(0),   tree.point(0),
                tree.columns(), stack_.data(), lanes_.data(),
                kept,           best_.data(),  positions ? positions_.data() : nullptr} {}

  // Searches for the queries at positions [first, first + lanes) of their tree.
  simd::PacketWork search(Index first) {
    first_ = first;
    count_ = std::min(lanes, queries_.size() - first);
    for (Index lane = 0; lane < lanes; ++lane) {
      const T* query = queries_.point(first + std::min(lane, count_ - 1));
      for (Index c = 0; c < tree_.columns(); ++c) lanes_[c * lanes + lane] = query[c];
    }
    // The walk follows one lane. The others start from a bound near their own home, or a lane
    // on the far side of a high split would visit much of the tree before it got there.
    T bound[simd::max_lanes];
    std::fill_n(bound, lanes, std::numeric_limits<T>::infinity());
    const auto window = [&](Index begin) {
      if (packet_.k > tree_.size()) return;
      tree_kernels<T>().window(packet_, std::clamp<Index>(begin, 0, tree_.size() - packet_.k),
                               bound);
    };
    if (&queries_ == &tree_) {
      window(first + 1 - packet_.k);
      window(first + count_ - 1);
    } else {
      for (Index lane = 0, last = -1; lane < count_; ++lane) {
        const Index home = tree_.home(queries_.point(first + lane), packet_.k);
        if (home != std::exchange(last, home)) window(home);
      }
    }
    // Rows and their distances need every slot filled by a point strictly below the bound.
    for (Index lane = 0; packet_.positions && lane < lanes; ++lane)
      bound[lane] = above(bound[lane]);
    return tree_kernels<T>().nearest(packet_, bound);
  }

  void report_tour(double* scores) const {
    T found[simd::max_lanes];
    tree_kernels<T>().tour(packet_, found);
    for (Index lane = 0; lane < count_; ++lane) scores[queries_.row(first_ + lane)] = found[lane];
  }

  // One more than k were kept. If that one is clearly farther, the k nearest are known and
  // float64 only orders them. If not, a second walk gathers every point as near as the k-th.
  void report(const Search& search, const Sink& sink) {
    const Index k = search.k;
    T radius[simd::max_lanes];
    bool any_tie = false;
    for (Index lane = 0; lane < lanes; ++lane) {
      radius[lane] = above(best_[(k - 1) * lanes + lane]);
      found_[lane].clear();
      if (lane < count_ && best_[k * lanes + lane] < radius[lane]) {
        any_tie = true;
        continue;
      }
      radius[lane] = -1;
      if (lane >= count_) continue;
      found_[lane].resize(k);
      for (Index j = 0; j < k; ++j) found_[lane][j].row = positions_[j * lanes + lane];
    }
    if (any_tie) tree_kernels<T>().within(packet_, radius, gather, this);

    for (Index lane = 0; lane < count_; ++lane) {
      std::vector<Neighbor>& found = found_[lane];
      measure(queries_.point(first_ + lane), found);
      if (radius[lane] >= 0) {
        std::nth_element(found.begin(), found.begin() + k - 1, found.end());
        std::sort(found.begin(), found.begin() + k - 1);
      } else if (!std::is_sorted(found.begin(), found.end())) {
        std::sort(found.begin(), found.end());
      }
      sink(queries_.row(first_ + lane), std::span(found).first(k));
    }
  }

 private:
  using Position = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

  // Beyond any value that another order of rounding could give for the same distance.
  T above(T squared_distance) const {
    using Limits = std::numeric_limits<T>;
    return squared_distance * (1 + T(2 * tree_.columns() + 16) * Limits::epsilon()) + Limits::min();
  }

  static void gather(void* self, Index position, unsigned lanes) {
    for (; lanes; lanes &= lanes - 1) {
      static_cast<Searcher*>(self)->found_[__builtin_ctz(lanes)].push_back({0, position});
    }
  }

  // Turns positions in the tree into rows and their deciding distances.
  void measure(const T* query, std::vector<Neighbor>& found) {
    std::copy_n(query, tree_.columns(), point_.begin());
    with_columns(tree_.columns(), [&](auto columns) {
      for (Neighbor& n : found) {
        n = {squared_distance(point_.data(), tree_.point(n.row), columns), tree_.row(n.row)};
      }
    });
  }

  const KdTree<T>&tree_, &queries_;
  Buffer<std::uint32_t> stack_;
  Buffer<T> lanes_, best_;
  Buffer<Position> positions_;
  std::vector<double> point_;
  simd::Packet<T> packet_;
  Index first_ = 0, count_ = 0;
  std::vector<Neighbor> found_[simd::max_lanes];
};

// Builds the trees, probes them against the budget, and calls report(searcher) for each packet.
template <class T, class Report>
bool run(const Search& search, double budget, bool positions, Context& context, Report report) {
  const auto shared_tree = tree_of<T>(search.rows, context);
  const KdTree<T>& tree = *shared_tree;
  std::optional<KdTree<T>> foreign;
  if (search.foreign) foreign.emplace(*search.foreign, search_leaf_rows, context);
  const KdTree<T>& queries = foreign ? *foreign : tree;
  const Index kept = search.k + positions, lanes = tree_kernels<T>().lanes;
  const Index packets = ceil_div(queries.size(), lanes);

  const Index probes = std::min(probed_packets, ceil_div(packets, 8));
  const double allowed = budget * double(probes) / double(packets);
  const double shift = positions ? cost::shift_a_distance_and_row : cost::shift_a_distance;
  double spent = 0;
  Searcher<T> prober(tree, queries, kept, positions);
  for (const Index packet : Random(0).spread(packets, probes)) {
    context.check();
    const simd::PacketWork work = prober.search(packet * lanes);
    spent += double(work.boxes) * cost::visit_a_box(tree.columns()) +
             double(work.points) * cost::visit_a_point(tree.columns()) +
             double(work.insertions * kept) * shift;
    if (spent > allowed) return false;
  }

  const Index block = std::min<Index>(grain(Index(2 * spent) / probes) + 1, 256);
  context.blocks(packets, block, [&](Index begin, Index end) {
    context.report(double(begin) / double(packets));
    Searcher<T> searcher(tree, queries, kept, positions);
    for (Index packet = begin; packet < end; ++packet) {
      context.check();
      searcher.search(packet * lanes);
      report(searcher);
    }
  });
  return true;
}

template <class Report>
bool run(const Search& search, double budget, bool positions, Context& context, Report report) {
  const double k = double(search.k), packets = double(ceil_div(search.queries().size(), 16));
  if (search.k > largest_k || k * k * packets > budget) return false;
  // The cost of building must be small beside the budget, since the probe may still fail.
  double built = has_tree(search.rows) ? 0 : double(search.rows.size());
  if (search.foreign) built += double(search.foreign->size());
  const Index columns = search.rows.columns();
  const double odds_against = columns <= 16 ? 3 : std::max(16, int(columns / 4));
  if (built * cost::build_a_row(columns) * odds_against > budget) return false;
  const bool single = suits_float_tree(search.rows, context) &&
                      (!search.foreign || squares_fit_float(*search.foreign, context));
  return single ? run<float>(search, budget, positions, context, report)
                : run<double>(search, budget, positions, context, report);
}

}  // namespace

bool tree_search(const Search& search, double budget, const Sink& sink, Context& context) {
  return run(search, budget, true, context, [&](auto& searcher) { searcher.report(search, sink); });
}

bool tree_tour(const Search& search, double budget, double* scores, Context& context) {
  return run(search, budget, false, context, [&](auto& searcher) { searcher.report_tour(scores); });
}

}  // namespace gbald
