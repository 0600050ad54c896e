// Two exact engines keep each row's squared distance to its nearest centre: boxes rule rows out in
// low dimension, and laziness in high. A picked row's distance is -1.
#include "gbald/maxmin.hpp"

#include <cmath>
#include <queue>

#include "geodesic.hpp"
#include "tiles.hpp"

namespace gbald {
namespace {

// A kd-tree whose nodes know their farthest row. A new centre skips every node whose box is
// farther from it than that row is from the old centres.
template <class T>
class BoxEngine {
 public:
  BoxEngine(const Rows& rows, Context& context)
      : rows_(rows),
        tree_(rows, 320, context),
        by_column_(rows.size() * rows.columns()),
        distances_(rows.size(), infinity),
        farthest_(tree_.node_count(), {infinity, 0}),
        farthest_position_(tree_.node_count(), -1),
        centre_(rows.columns()),
        context_(context) {
    const Index columns = rows.columns();
    context.blocks(tree_.node_count(), 512, [&](Index begin, Index end) {
      for (const TreeNode& node : std::span(tree_.nodes() + begin, end - begin)) {
        T* to = &by_column_[node.begin * columns];
        for (Index c = 0; c < columns && !node.left; ++c) {
          for (Index p = node.begin; p < node.end; ++p) *to++ = tree_.point(p)[c];
        }
      }
    });
  }

  void add_centre(const Rows& from, Index row) {
    from.load(row, centre_.data());
    leaves_.clear();
    branches_.clear();
    with_columns(tree_.columns(), [&](auto columns) { list_reached(0, columns); });
    const Index count = Index(leaves_.size());
    // Threads pay only while a centre still reaches many leaves.
    context_.blocks(count, count < 48 ? 48 : 12, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) lower_leaf(leaves_[i]);
    });
    for (const Index at : branches_) {
      const Index left = tree_.nodes()[at].left;
      farthest_[at] = std::max(farthest_[left], farthest_[left + 1]);
    }
  }

  void add_pick(Index row) {
    picked_ = row;
    add_centre(rows_, row);
  }

  Scored farthest() const { return farthest_[0]; }
  double squared_distance(Scored best) const { return best.value; }

 private:
  struct Reached {
    Index node;
    bool holds_centre;
  };

  // Lists the nodes that the centre may change, children before their parent.
  template <class Count>
  void list_reached(Index at, Count columns) {
    const double gap = tree_.squared_distance_to_box(centre_.data(), at, columns);
    if (gap > 0 && gap >= farthest_[at].value) return;
    const TreeNode node = tree_.nodes()[at];
    if (node.left) {
      list_reached(node.left, columns);
      list_reached(node.left + 1, columns);
      branches_.push_back(at);
      return;
    }
    leaves_.push_back({at, gap == 0});
    __builtin_prefetch(&distances_[node.begin]);
    for (Index c = 0; c < columns; ++c) {
      __builtin_prefetch(&by_column_[node.begin * columns + c * (node.end - node.begin)]);
    }
  }

  void lower_leaf(Reached leaf) {
    const TreeNode node = tree_.nodes()[leaf.node];
    const Index columns = tree_.columns(), count = node.end - node.begin;
    double* const distances = distances_.data();
    const double largest = tree_kernels<T>().lower(
        centre_.data(), &by_column_[node.begin * columns], columns, count, distances + node.begin);
    const auto each_at = [&](double distance, auto visit) {
      const auto next = simd::active().next_equal;
      for (Index p = node.begin; (p = next(distances, p, node.end, distance)) < node.end; ++p) {
        visit(p);
      }
    };
    if (leaf.holds_centre) {
      each_at(0, [&](Index p) {
        if (tree_.row(p) == picked_) distances[p] = -1;
      });
    }
    Index& where = farthest_position_[leaf.node];
    if (where >= 0 && distances[where] == farthest_[leaf.node].value) return;
    where = -1;
    const auto prefer_lower_row = [&](Index p) {
      if (where < 0 || tree_.row(p) < tree_.row(where)) where = p;
    };
    each_at(largest, prefer_lower_row);
    if (where < 0) each_at(-1, prefer_lower_row);  // The pick was the last free row of the leaf.
    farthest_[leaf.node] = {distances[where], tree_.row(where)};
  }

  const Rows& rows_;
  const KdTree<T> tree_;
  Buffer<T> by_column_;       // The points again, each leaf's column by column.
  Buffer<double> distances_;  // By position in the tree.
  std::vector<Scored> farthest_;
  std::vector<Index> farthest_position_;  // For leaves.
  std::vector<double> centre_;
  Context& context_;
  std::vector<Reached> leaves_;
  std::vector<Index> branches_;
  Index picked_ = -1;  // The last pick.
};

// Lowers the exact `distances` of a strip's rows by the centres from `start` on.
void meet_centres(const Frame& frame, Strip& strip, const Panels& centres, Index start,
                  double* distances) {
  const Index step = frame.panel_rows();
  for (Index first = start / simd::max_lanes * simd::max_lanes; first < centres.size();
       first += step) {
    float* const limits = strip.limits();
    for (Index r = 0; r < strip.size(); ++r) limits[r] = frame.limit(distances[strip.row(r)]);
    const auto hits = strip.filter(centres, first, std::min(first + step, centres.size()));
    // Upper bounds first, so that float64 runs on little more than the nearest.
    for (const Hit& hit : hits) {
      const float upper =
          frame.upper(hit.value, strip.slack(hit.row) + centres.slack(first + hit.column));
      limits[hit.row] = std::min(limits[hit.row], upper);
    }
    for (const Hit& hit : hits) {
      double& distance = distances[strip.row(hit.row)];
      const Index centre = first + hit.column;
      if (hit.value > limits[hit.row] || centre < start || distance == 0) continue;
      distance = std::min(distance, centres.squared_distance(strip.point(hit.row), centre));
    }
  }
}

// A row's distance only shrinks, so an old one is an upper bound, and a row need not meet new
// centres until that bound is the largest. Most rows meet only a few of the centres, in tiles.
// The rows whose bound is at least floor_ are in a heap; the floor drops when it runs empty.
//
// Under a budget, the heap and the floor go by distance per cost, and rows that no longer fit are
// dropped.
class LazyEngine {
 public:
  LazyEngine(const Rows& rows, const Rows& centres, Context& context,
             std::optional<Allowance> allowance = {})
      : rows_(rows),
        allowance_(std::move(allowance)),
        frame_(rows, {&centres}),
        centres_(frame_),
        context_(context),
        distances_(rows.size(), infinity),
        seen_(rows.size(), 0),
        strips_(context.threads()) {
    centres_.expect(rows.size());
  }

  void add_centre(const Rows& from, Index row) { centres_.append(from, row); }

  void add_pick(Index row) {
    distances_[row] = -1;
    if (allowance_) allowance_->take(row);
    add_centre(rows_, row);
  }

  double squared_distance(Scored best) const { return distances_[best.row]; }

  // The best row and its priority, which is -1 if no row is left.
  Scored farthest() {
    for (std::size_t batch = strip_rows;; batch *= 2) {
      stale_.clear();
      while (!heap_.empty() && stale_.size() < batch) {
        const Scored top = heap_.top();
        if (can_pick(top.row)) {
          if (is_fresh(top.row)) break;
          stale_.push_back(top.row);
        }
        heap_.pop();
      }
      if (stale_.empty()) {
        if (!heap_.empty()) return heap_.top();
        if (floor_ == 0) return {-1, -1};
        lower_floor();
        batch = strip_rows;
      }
      refresh();
      for (const Index row : stale_) {
        if (const double value = priority(row); value >= floor_) heap_.push({value, row});
      }
    }
  }

 private:
  bool can_pick(Index row) const {
    return distances_[row] >= 0 && (!allowance_ || allowance_->fits(row));
  }

  double priority(Index row) const {
    if (!allowance_) return distances_[row];
    return can_pick(row) ? allowance_->per_cost(row, std::sqrt(distances_[row])) : -1;
  }

  bool is_fresh(Index row) const { return seen_[row] == centres_.size() || distances_[row] == 0; }

  // Lists about the largest 1/32 of the bounds, or 1,000, in stale_.
  void lower_floor() {
    std::vector<double> sample;
    for (const Index row : random_.spread(rows_.size(), 1024)) sample.push_back(priority(row));
    const Index count = Index(sample.size());
    const Index rank = std::min(std::max(count / 32, 1000 * count / rows_.size()), count / 8);
    std::nth_element(sample.begin(), sample.begin() + rank, sample.end(), std::greater{});
    floor_ = std::max(sample[rank], 0.0);
    for (Index row = 0; row < rows_.size(); ++row) {
      if (priority(row) >= floor_) stale_.push_back(row);
    }
  }

  void refresh() {
    // Rows that missed the same centres share a strip.
    const auto by_seen = [&](Index a, Index b) { return seen_[a] < seen_[b]; };
    if (!std::is_sorted(stale_.begin(), stale_.end(), by_seen)) {
      std::stable_sort(stale_.begin(), stale_.end(), by_seen);
    }
    const Index count = Index(stale_.size());
    if (count == 0) return;
    const Index missed = centres_.size() - seen_[stale_[count / 2]];
    const Index block = std::max<Index>(frame_.tile_grain(4 * (missed + 64)), 16);
    context_.parallel(ceil_div(count, block), [&](Index task, int worker) {
      if (!strips_[worker]) strips_[worker].emplace(frame_, rows_);
      const Index end = std::min(count, (task + 1) * block);
      for (Index i = task * block; i < end; i += strip_rows) {
        Strip& strip = *strips_[worker];
        strip.load(std::span(stale_).subspan(i, end - i));
        meet_centres(frame_, strip, centres_, seen_[strip.row(0)], distances_.data());
        for (Index r = 0; r < strip.size(); ++r)
          seen_[strip.row(r)] = std::uint32_t(centres_.size());
      }
    });
  }

  const Rows& rows_;
  std::optional<Allowance> allowance_;
  const Frame frame_;
  Panels centres_;
  Context& context_;
  Buffer<double> distances_;
  Buffer<std::uint32_t> seen_;  // How many of the centres each distance accounts for.
  double floor_ = infinity;
  std::priority_queue<Scored> heap_;
  std::vector<Index> stale_;
  std::vector<std::optional<Strip>> strips_;
  Random random_{0};
};

template <class Engine>
Picks run(Engine engine, const Rows& rows, const Rows& centres, Index n, double eta, double floor,
          Context& context) {
  Geodesic geodesic(rows, centres, eta, true, context);
  // In a shuffled order: along sorted centres, each would change half of the rows.
  std::vector<Index> order = range(0, centres.size());
  Random random(0);
  for (Index i = 0; i < centres.size(); ++i) {
    context.check();
    std::swap(order[i], order[i + random.below(centres.size() - i)]);
    engine.add_centre(centres, order[i]);
  }
  Picks picks;
  for (Index i = 0; i < n; ++i) {
    context.report(double(i) / double(n));
    context.check();
    const Scored best = engine.farthest();
    if (best.value < floor) break;
    const Index pick = geodesic.step(best.row, engine.squared_distance(best), picks);
    if (i + 1 < n) engine.add_pick(pick);
  }
  return picks;
}

void check(const Rows& rows, const Rows& centres, Index n) {
  require_comparable(rows, centres);
  require(centres.size() > 0, "max-min search needs a centre");
  require(n >= 0 && n <= rows.size(), "n must be from 0 to the number of rows");
}

}  // namespace

Picks farthest_first(const Rows& rows, const Rows& centres, Index n, double eta, Context& context,
                     double floor) {
  check(rows, centres, n);
  if (n == 0) return {};
  if (!rows.is_euclidean() || rows.columns() >= 8 || n + centres.size() < 8) {
    return run(LazyEngine(rows, centres, context), rows, centres, n, eta, floor, context);
  }
  return rows.is_unit() || rows.dtype() == Dtype::f64
             ? run(BoxEngine<double>(rows, context), rows, centres, n, eta, floor, context)
             : run(BoxEngine<float>(rows, context), rows, centres, n, eta, floor, context);
}

Picks farthest_first(const Rows& rows, const Rows& centres, Index n, Allowance allowance,
                     Context& context, double floor) {
  check(rows, centres, n);
  require(allowance.size() == rows.size(), "the budget must be for the same rows");
  if (n == 0) return {};
  return run(LazyEngine(rows, centres, context, std::move(allowance)), rows, centres, n, 1,
             std::max(floor, 0.0), context);
}

void lower_distances(const Rows& rows, const Rows& centres, double* nearest, Context& context) {
  const Frame frame(rows, {&centres});
  Panels panels(frame);
  panels.expect(rows.size());
  panels.assign(centres, 0, centres.size());
  context.blocks(rows.size(), 8 * frame.tile_grain(centres.size()), [&](Index begin, Index end) {
    Strip strip(frame, rows);
    for (Index i = begin; i < end; i += strip_rows) {
      strip.load(i, end);
      meet_centres(frame, strip, panels, 0, nearest);
    }
  });
}

}  // namespace gbald
