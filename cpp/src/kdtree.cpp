#include "kdtree.hpp"

#include <cmath>

#include "part_tree.hpp"

namespace gbald {
namespace {

// Parts of up to this many rows go to nanoflann.
constexpr Index part_rows = 128;
constexpr Index median_sample = 15;

// Puts the root of `subtree` in place of node `at`, and its other nodes at the end.
void graft(std::vector<TreeNode>& subtree, Index at, std::vector<TreeNode>& nodes) {
  const auto shift = std::uint32_t(nodes.size() - 1);
  for (TreeNode& node : subtree) node.left += node.left ? shift : 0;
  nodes[at] = subtree[0];
  nodes.insert(nodes.end(), subtree.begin() + 1, subtree.end());
}

}  // namespace

// Grows the subtree under one node, in a node list of its own.
template <class T>
class KdTree<T>::Builder {
 public:
  std::vector<TreeNode> nodes;

  Builder(KdTree& tree, Index leaf_rows, TreeNode root)
      : nodes{root}, tree_(tree), leaf_rows_(leaf_rows), box_(2 * tree.columns_) {}

  void split_once(Index at) {
    const auto [middle, axis] = with_columns(tree_.columns_, [&](auto columns) {
      return partition(nodes[at].begin, nodes[at].end, columns);
    });
    add_children(at, middle, axis);
  }

  void grow(Context& context) {
    for (std::vector<Index> open{0}; !open.empty();) {
      const Index at = open.back(), size = nodes[at].end - nodes[at].begin;
      open.pop_back();
      if (size <= leaf_rows_) continue;
      if (size <= part_rows) {
        with_columns(tree_.columns_, [&](auto columns) { hand_to_nanoflann(at, columns); });
        continue;
      }
      if (size > 8 * part_rows) context.check();
      split_once(at);
      open.insert(open.end(), {nodes[at].left + 1, nodes[at].left});
    }
  }

  template <class Count>
  static void enclose(const T* point, Index count, Index step, Count columns, T* box) {
    std::copy_n(point, Index{columns}, box);
    std::copy_n(point, Index{columns}, box + columns);
    for (Index i = 1; i < count; ++i) {
      point += step * columns;
      for (Index c = 0; c < columns; ++c) {
        box[c] = std::min(box[c], point[c]);
        box[columns + c] = std::max(box[columns + c], point[c]);
      }
    }
  }

 private:
  T* point(Index position) { return tree_.points_.data() + position * tree_.columns_; }

  void add_children(Index at, Index middle, Index axis) {
    const TreeNode node = nodes[at];
    nodes[at].left = std::uint32_t(nodes.size());
    nodes[at].axis = std::uint32_t(axis);
    nodes.push_back({node.begin, std::uint32_t(middle), 0, 0});
    nodes.push_back({std::uint32_t(middle), node.end, 0, 0});
  }

  // The widest axis of `count` points `step` apart, and its width. Their box is left in box_.
  template <class Count>
  std::pair<Index, double> widest(Index begin, Index count, Index step, Count columns) {
    enclose(point(begin), count, step, columns, box_.data());
    std::pair<Index, double> best{0, 0};
    for (Index c = 0; c < columns; ++c) {
      const double width = double(box_[columns + c]) - box_[c];
      if (width > best.second) best = {c, width};
    }
    return best;
  }

  // Returns the first position of the upper side, and the axis.
  template <class Count>
  std::pair<Index, Index> partition(Index begin, Index end, Count columns) {
    const Index step = (end - begin) / median_sample;
    auto [axis, width] = widest(begin, median_sample, step, columns);
    if (width == 0) std::tie(axis, width) = widest(begin, end - begin, 1, columns);
    if (width == 0) return {begin + (end - begin) / 2, 0};

    T sample[median_sample];
    for (Index i = 0; i < median_sample; ++i) sample[i] = point(begin + i * step)[axis];
    std::nth_element(sample, sample + median_sample / 2, sample + median_sample);
    T cut = sample[median_sample / 2];
    // Equal values stay together, and neither side may be empty.
    if (cut == box_[axis]) cut = std::nextafter(cut, box_[columns + axis]);

    // Lomuto's scheme with an unconditional swap, so that no branch depends on the data.
    T* const points = point(0);
    std::uint32_t* const rows = tree_.rows_.data();
    Index middle = begin;
    for (Index i = begin; i < end; ++i) {
      const bool lower = points[i * columns + axis] < cut;
      for (Index c = 0; c < columns; ++c)
        std::swap(points[i * columns + c], points[middle * columns + c]);
      std::swap(rows[i], rows[middle]);
      middle += lower;
    }
    return {middle, axis};
  }

  // The part is scaled into the unit cube, and one more coordinate, too small to affect any other
  // split, makes every row unique. Only the tree's shape is kept, so rounding changes no result.
  template <class Count>
  void hand_to_nanoflann(Index at, Count columns) {
    const Index begin = nodes[at].begin, size = nodes[at].end - begin;
    const double width = widest(begin, size, 1, columns).second;
    const double scale = width > 1e-300 ? 1 / width : 0;
    scaled_.resize(size * (columns + 1));
    float* to = scaled_.data();
    for (Index i = 0; i < size; ++i) {
      const T* from = point(begin + i);
      for (Index c = 0; c < columns; ++c) *to++ = float((double(from[c]) - box_[c]) * scale);
      *to++ = float(i) * 1e-12f;
    }
    build_part_tree(scaled_, columns + 1, leaf_rows_, part_);

    moved_points_.assign(point(begin), point(begin + size));
    moved_rows_.assign(&tree_.rows_[begin], &tree_.rows_[begin] + size);
    for (Index i = 0; i < size; ++i) {
      const T* from = &moved_points_[part_.order[i] * columns];
      for (Index c = 0; c < columns; ++c) point(begin + i)[c] = from[c];
      tree_.rows_[begin + i] = moved_rows_[part_.order[i]];
    }
    for (TreeNode& node : part_.nodes) {
      node.begin += std::uint32_t(begin);
      node.end += std::uint32_t(begin);
      node.axis %= std::uint32_t(columns);
    }
    graft(part_.nodes, at, nodes);
  }

  KdTree& tree_;
  Index leaf_rows_;
  std::vector<T> box_, moved_points_;
  std::vector<std::uint32_t> moved_rows_;
  std::vector<float> scaled_;
  PartTree part_;
};

template <class T>
KdTree<T>::KdTree(const Rows& rows, Index leaf_rows, Context& context)
    : columns_(rows.columns()), points_(rows.size() * columns_), rows_(rows.size()) {
  const bool stored_as_t =
      !rows.is_unit() && rows.dtype() == (sizeof(T) == 4 ? Dtype::f32 : Dtype::f64);
  context.blocks(size(), grain(columns_ + 2), [&](Index begin, Index end) {
    std::vector<double> values(columns_);
    with_columns(columns_, [&](auto columns) {
      for (Index i = begin; i < end; ++i) {
        rows_[i] = std::uint32_t(i);
        T* const to = &points_[i * columns];
        if (stored_as_t) {
          for (Index c = 0; c < columns; ++c) to[c] = static_cast<const T*>(rows.address(i))[c];
        } else {
          rows.load(i, values.data());
          std::transform(values.begin(), values.end(), to, [](double x) { return T(x); });
        }
      }
    });
  });

  // Large nodes are split a level at a time; each smaller one is grown to its leaves in one task.
  const Index task_rows = std::max(16'384 / ceil_div(columns_, 8), std::max(part_rows, leaf_rows));
  nodes_ = {{0, std::uint32_t(size()), 0, 0}};
  for (std::vector<Index> open{0}; !open.empty();) {
    std::vector<std::vector<TreeNode>> grown(open.size());
    const auto is_large = [&](const TreeNode& node) { return node.end - node.begin > task_rows; };
    context.parallel(Index(open.size()), [&](Index task, int) {
      Builder builder(*this, leaf_rows, nodes_[open[task]]);
      is_large(builder.nodes[0]) ? builder.split_once(0) : builder.grow(context);
      grown[task] = std::move(builder.nodes);
    });
    std::vector<Index> next;
    for (std::size_t task = 0; task < open.size(); ++task) {
      graft(grown[task], open[task], nodes_);
      const TreeNode root = nodes_[open[task]];
      if (is_large(root)) next.insert(next.end(), {root.left, root.left + 1});
    }
    open = std::move(next);
  }

  boxes_.resize(2 * node_count() * columns_);
  lowest_rows_.resize(node_count());
  context.blocks(node_count(), grain(leaf_rows * columns_), [&](Index begin, Index end) {
    with_columns(columns_, [&](auto columns) {
      for (Index at = begin; at < end; ++at) {
        const TreeNode node = nodes_[at];
        if (node.left) continue;
        lowest_rows_[at] = *std::min_element(rows_.begin() + node.begin, rows_.begin() + node.end);
        Builder::enclose(point(node.begin), node.end - node.begin, 1, columns,
                         &boxes_[2 * at * columns]);
      }
    });
  });
  std::vector<Index> heights(node_count());
  for (Index at = node_count() - 1; at >= 0; --at) {
    const Index left = nodes_[at].left;
    if (!left) continue;
    // The children's four corners lie one after another.
    Builder::enclose(box(left), 4, 1, columns_, &boxes_[2 * at * columns_]);
    lowest_rows_[at] = std::min(lowest_rows_[left], lowest_rows_[left + 1]);
    heights[at] = 1 + std::max(heights[left], heights[left + 1]);
  }
  depth_ = heights[0];
}

template <class T>
Index KdTree<T>::home(const T* point, Index count) const {
  TreeNode node = nodes_[0];
  while (node.left) {
    const T x = point[node.axis];
    const bool right = x - box(node.left)[columns_ + node.axis] > box(node.left + 1)[node.axis] - x;
    const TreeNode child = nodes_[node.left + right];
    if (child.end - child.begin < count) return right ? node.end - count : node.begin;
    node = child;
  }
  return node.begin;
}

template class KdTree<float>;
template class KdTree<double>;

bool squares_fit_float(const Rows& rows, Context& context) {
  if (rows.is_unit() || rows.dtype() == Dtype::f64) return false;
  if (rows.dtype() != Dtype::f32) return true;
  // A difference is at least 2^-24 of the smaller value, and sums run over columns and neighbours.
  const float smallest = 1e-11f, largest = 1e14f / std::sqrt(float(rows.columns()));
  std::atomic<bool> fits{true};
  context.blocks(rows.size(), 4 * grain(rows.columns()), [&](Index begin, Index end) {
    const Index step = rows.is_contiguous() ? end - begin : 1;
    unsigned outside = 0;
    for (Index i = begin; i < end; i += step) {
      for (const float x :
           std::span(static_cast<const float*>(rows.address(i)), step * rows.columns())) {
        outside |=
            unsigned(std::abs(x) > largest) | (unsigned(std::abs(x) < smallest) & unsigned(x != 0));
      }
    }
    if (outside) fits = false;
  });
  return fits;
}

}  // namespace gbald
