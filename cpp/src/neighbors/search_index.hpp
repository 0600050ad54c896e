// What searches build from the rows alone, kept so that later searches need not build it again.
#pragma once

#include <mutex>
#include <tuple>

#include "../kdtree.hpp"

namespace gbald {

inline constexpr Index search_leaf_rows = 32;

template <class T>
using SharedTree = std::shared_ptr<const KdTree<T>>;

// Any number of threads may use it at once.
class SearchIndex {
 public:
  SearchIndex(const Rows& rows, Context& context);

  // The size of the largest group of equal rows.
  Index most_copies() const { return most_copies_; }
  // Whether the rows have few enough columns for a tree to be kept.
  bool has_tree() const { return has_tree_; }
  bool fits_float() const { return fits_float_; }

  // The tree of the indexed `rows`. A float64 one is built when queries first need it.
  template <class T>
  SharedTree<T> tree(const Rows& rows, Context& context) const {
    const std::lock_guard lock(mutex_);
    SharedTree<T>& kept = std::get<SharedTree<T>>(trees_);
    if (!kept) kept = std::make_shared<KdTree<T>>(rows, search_leaf_rows, context);
    return kept;
  }

 private:
  Index most_copies_ = 0;
  bool has_tree_, fits_float_;
  mutable std::mutex mutex_;
  mutable std::tuple<SharedTree<float>, SharedTree<double>> trees_;
};

// Whether a tree's Euclidean distances to its boxes are lower bounds under the rows' metric.
inline bool tree_bounds_hold(const Rows& rows) {
  return rows.columns() < 8 && (rows.is_euclidean() || rows.metric() == Metric::manhattan);
}

inline bool has_tree(const Rows& rows) { return rows.index() && rows.index()->has_tree(); }

inline bool suits_float_tree(const Rows& rows, Context& context) {
  return has_tree(rows) ? rows.index()->fits_float() : squares_fit_float(rows, context);
}

// The tree that the rows' index keeps, or else a new one.
template <class T>
SharedTree<T> tree_of(const Rows& rows, Context& context) {
  if (has_tree(rows)) return rows.index()->tree<T>(rows, context);
  return std::make_shared<KdTree<T>>(rows, search_leaf_rows, context);
}

}  // namespace gbald
