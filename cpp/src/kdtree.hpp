// A kd-tree with the points in tree order and a tight box at every node.
#pragma once

#include "gbald/rows.hpp"
#include "simd/table.hpp"
#include "support.hpp"

namespace gbald {

using simd::TreeNode;

template <class T>
const simd::TreeKernels<T>& tree_kernels() {
  if constexpr (std::is_same_v<T, float>) {
    return simd::active().tree32;
  } else {
    return simd::active().tree64;
  }
}

// Whether the rows are exact in float32, and no squared difference of theirs leaves its range.
bool squares_fit_float(const Rows& rows, Context& context);

// Rows::squared_distance() for a point of a tree. Below eight columns it is a plain sum.
template <class T, class Count>
double squared_distance(const double* a, const T* b, Count columns) {
  if (columns >= 8) {
    const Dtype dtype = sizeof(T) == 4 ? Dtype::f32 : Dtype::f64;
    return simd::active().squared_distance[int(dtype)](a, b, 1.0, columns);
  }
  double sum = 0;
  for (Index c = 0; c < columns; ++c) sum += (b[c] - a[c]) * (b[c] - a[c]);
  return sum;
}

// Threads split the rows at sample medians, moving the points themselves, until a part fits the
// cache; nanoflann builds the tree of each part. T must hold the rows exactly.
template <class T>
class KdTree {
 public:
  KdTree(const Rows& rows, Index leaf_rows, Context& context);

  Index size() const { return Index(rows_.size()); }
  Index columns() const { return columns_; }
  Index depth() const { return depth_; }
  Index node_count() const { return Index(nodes_.size()); }

  // The root is node 0, and children come after their parent.
  const TreeNode* nodes() const { return nodes_.data(); }
  // The low corner, followed by the high one.
  const T* box(Index node) const { return boxes_.data() + 2 * node * columns_; }
  const T* point(Index position) const { return points_.data() + position * columns_; }
  Index row(Index position) const { return rows_[position]; }
  Index lowest_row(Index node) const { return lowest_rows_[node]; }

  // The first position of the smallest node on a point's side that holds `count` points or more.
  Index home(const T* point, Index count) const;

  // Never above squared_distance() to a point of the node, for fewer than eight columns.
  template <class Count>
  double squared_distance_to_box(const double* point, Index node, Count columns) const {
    const T* corners = box(node);
    double sum = 0;
    for (Index c = 0; c < columns; ++c) {
      const double gap = std::max({corners[c] - point[c], point[c] - corners[columns + c], 0.0});
      sum += gap * gap;
    }
    return sum;
  }

 private:
  class Builder;

  Index columns_, depth_ = 0;
  Buffer<T> points_, boxes_;
  Buffer<std::uint32_t> rows_, lowest_rows_;
  std::vector<TreeNode> nodes_;
};

extern template class KdTree<float>;
extern template class KdTree<double>;

}  // namespace gbald
