// The candidates of a coverage problem. Each is one row, or an item of several rows.
//
// An item is as far from a target as its nearest row is. No kernel grows with the distance, so the
// engine can then treat the item as it treats a single row.
#pragma once

#include "gbald/coverage.hpp"
#include "tiles.hpp"

namespace gbald {

inline bool has_items(const CoverageProblem& problem) { return !problem.item_starts.empty(); }

inline Index count_candidates(const CoverageProblem& problem) {
  return has_items(problem) ? Index(problem.item_starts.size()) - 1 : problem.candidates.size();
}

// The rows of problem.candidates that make up one candidate.
inline std::vector<Index> rows_of(const CoverageProblem& problem, Index candidate) {
  if (!has_items(problem)) return {candidate};
  return range(problem.item_starts[candidate], problem.item_starts[candidate + 1]);
}

// How many rows a candidate has on average, rounded up.
inline Index rows_per_candidate(const CoverageProblem& problem) {
  return ceil_div(problem.candidates.size(), count_candidates(problem));
}

// Panels whose tiles have one column for each candidate, however many rows it has.
class CandidatePanels {
 public:
  explicit CandidatePanels(const Frame& frame) : panels_(frame) {}

  Index size() const { return ends_.empty() ? panels_.size() : Index(ends_.size()); }

  // Each of these rows stands alone.
  void assign(const Rows& rows, Index begin, Index end) {
    ends_.clear();
    panels_.assign(rows, begin, end);
  }

  void assign(const CoverageProblem& problem, std::span<const Index> candidates) {
    ends_.clear();
    if (!has_items(problem)) return panels_.assign(problem.candidates, candidates);
    std::vector<Index> rows;
    for (const Index candidate : candidates) {
      for (const Index row : rows_of(problem, candidate)) rows.push_back(row);
      ends_.push_back(Index(rows.size()));
    }
    panels_.assign(problem.candidates, rows);
  }

  // As Strip::distances(), with a candidate in each of the first size() columns.
  float* distances(Strip& strip) const {
    float* const squares = strip.distances(panels_);
    for (Index r = 0; r < strip.size() && !ends_.empty(); ++r) {
      float* const row = squares + r * strip.stride();
      for (Index item = 0, column = 0; item < size(); ++item) {
        float least = infinity32;
        for (; column < ends_[item]; ++column) least = std::min(least, row[column]);
        row[item] = least;
      }
    }
    return squares;
  }

 private:
  Panels panels_;
  std::vector<Index> ends_;  // Where each item's columns end. Empty without items.
};

}  // namespace gbald
