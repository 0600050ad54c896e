#include "geodesic.hpp"

#include <cmath>

#include "directions.hpp"
#include "gbald/products.hpp"

namespace gbald {
namespace {

constexpr Index projections = 16;
constexpr Index leaf_rows = 128;
constexpr Index rough_leaves = 4;

}  // namespace

Geodesic::Geodesic(const Rows& rows, const Rows& centres, double eta, bool exact, Context& context)
    : rows_(rows), eta_(eta), most_leaves_(exact ? rows.size() : rough_leaves) {
  require(eta >= 0 && eta <= 1, "eta must be from 0 to 1");
  if (eta == 1 || rows.size() == 0) return;
  require(rows.is_euclidean(), "the geodesic step needs Euclidean distances");
  require(centres.size() > 0, "the geodesic step needs a centre to start from");
  taken_.resize(rows.size());
  previous_.resize(rows.columns());
  stride_.resize(rows.columns());
  centres.load(centres.size() - 1, previous_.data());
  if (rows.columns() <= projections) {
    tree_.emplace(rows, leaf_rows / 4, context);
  } else {
    build_projections(context);
  }
}

void Geodesic::build_projections(Context& context) {
  const Index columns = rows_.columns();
  const Frame frame(rows_);
  origin_.assign(frame.origin(), frame.origin() + columns);
  directions_ = main_directions(rows_, frame, projections, context);
  projection_error_ = projection_error(frame, projections);

  Buffer<double> projected(rows_.size() * projections);
  project(rows_, origin_.data(), Rows(directions_.data(), projections, columns), projected.data(),
          context);
  tree_.emplace(Rows(projected.data(), rows_.size(), projections), leaf_rows, context);
}

Index Geodesic::step(Index best, double score, Picks& picks) {
  Index pick = best;
  if (tree_) {
    pick = nearest_free(best);
    taken_[pick] = true;
    rows_.load(pick, previous_.data());
  }
  picks.rows.push_back(pick);
  picks.scores.push_back(score);
  picks.best.push_back(best);
  return pick;
}

// Measured from the previous pick, so that a shift of the data changes no rounding.
double Geodesic::squared_distance_to_goal(Index row, double give_up_above) {
  constexpr Index chunk = 64;
  double sum = 0, values[chunk];
  for (Index first = 0; first < rows_.columns() && sum <= give_up_above; first += chunk) {
    const Index count = std::min(chunk, rows_.columns() - first);
    rows_.load(row, first, count, values);
    for (Index c = 0; c < count; ++c) values[c] -= previous_[first + c];
    sum += squared_distance(&stride_[first], values, count);
  }
  return sum;
}

Index Geodesic::nearest_free(Index best) {
  const Index columns = rows_.columns(), dimensions = tree_->columns();
  std::vector<double> goal(columns);
  rows_.load(best, goal.data());
  for (Index c = 0; c < columns; ++c) {
    stride_[c] = eta_ * (goal[c] - previous_[c]);
    goal[c] = previous_[c] + stride_[c];
  }
  // How far the goal and the rows near it may lie from where the tree has them.
  double slack = 1e-14 * std::sqrt(dot(goal.data(), goal.data(), columns)) + 1e-150;
  if (!directions_.empty()) {
    for (Index c = 0; c < columns; ++c) goal[c] -= origin_[c];
    slack += projection_error_ * std::sqrt(dot(goal.data(), goal.data(), columns));
    std::vector<double> projected(projections);
    for (Index p = 0; p < projections; ++p) {
      projected[p] = dot(goal.data(), &directions_[p * columns], columns);
    }
    goal = std::move(projected);
  }

  double nearest = infinity, reach = infinity;
  const auto consider = [&](Index row) {
    const double distance = squared_distance_to_goal(row, nearest);
    if (distance > nearest || (distance == nearest && row > best)) return;
    nearest = distance;
    best = row;
    reach = std::pow(std::sqrt(nearest) * (1 + 1e-9 + projection_error_) + slack, 2);
  };
  consider(best);
  const auto to_box = [&](Index node) {
    return Scored{tree_->squared_distance_to_box(goal.data(), node, dimensions), node};
  };
  Index leaves = 0;
  for (std::vector<Scored> open{to_box(0)}; !open.empty() && leaves < most_leaves_;) {
    const auto [distance, at] = open.back();
    open.pop_back();
    if (distance > reach) continue;
    const TreeNode node = tree_->nodes()[at];
    if (node.left) {
      const Scored a = to_box(node.left), b = to_box(node.left + 1);
      open.insert(open.end(), {std::max(a, b), std::min(a, b)});
      continue;
    }
    ++leaves;
    for (Index position = node.begin; position < node.end; ++position) {
      if (squared_distance(goal.data(), tree_->point(position), dimensions) > reach) continue;
      if (!taken_[tree_->row(position)]) consider(tree_->row(position));
    }
  }
  return best;
}

}  // namespace gbald
