#include "search_index.hpp"

namespace gbald {

// With more columns a tree seldom rules out enough rows to be worth its memory.
constexpr Index most_tree_columns = 16;

SearchIndex::SearchIndex(const Rows& rows, Context& context)
    : has_tree_(rows.size() > 0 && (tree_bounds_hold(rows) ||
                                    (rows.is_euclidean() && rows.columns() <= most_tree_columns))),
      fits_float_(has_tree_ && squares_fit_float(rows, context)) {
  std::vector<Index> copies(rows.size());
  for (const Index first : first_copies(rows, context)) {
    most_copies_ = std::max(most_copies_, ++copies[first]);
  }
  if (fits_float_) {
    tree<float>(rows, context);
  } else if (has_tree_) {
    tree<double>(rows, context);
  }
}

Rows Rows::indexed(Context& context) const {
  Rows view = *this;
  view.index_ = std::make_shared<SearchIndex>(*this, context);
  return view;
}

}  // namespace gbald
