// What is left of a budget: which rows still fit it, and what a gain is worth at a row's cost.
//
// A group that is short of picks has the places and the costs of its cheapest rows set aside. A row
// fits if the budget can still be met after it is taken, so a search that takes only rows that fit
// never ends short. A row that has stopped fitting never fits again, so a search may drop it.
//
// Costs are added as whole numbers of units, each about 2^-60 of the total. So the order of the
// picks changes no sum, and whole costs are exact. A sum may exceed the total by its rounding
// error, which lets three costs of 0.1 fit a total of 0.3.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "gbald/context.hpp"

namespace gbald {

struct Budget {
  Index size = 0;                 // The rows, or whatever else is picked.
  Index n = 0;                    // The most picks.
  std::span<const double> costs;  // One a row, finite and not negative. Or none.
  double total = 0;
  std::span<const Index> groups;             // One a row, numbered from 0. Or none.
  std::span<const Index> at_least, at_most;  // One a group.
};

// A copy has its own state, and shares the rows' costs and groups.
class Allowance {
 public:
  // Only the `free` rows can be picked. They must be enough for every group's at_least.
  Allowance(const Budget& budget, std::span<const Index> free);

  // The same state, for those rows, numbered from 0 in that order.
  Allowance among(std::span<const Index> rows) const;

  Index size() const { return size_; }
  // Whether the total pays for what is set aside. If not, no row fits.
  bool is_affordable() const { return spare_units_ >= 0; }
  // The least that it costs to give its rows' groups the picks that they are short of.
  double cost_set_aside() const;

  // For a row that is free and not yet taken.
  bool fits(Index row) const {
    const Group& group = groups_[group_of(row)];
    if (group.room == 0 || spare_units_ < 0) return false;
    if (group.set_aside.empty()) return spare_places_ > 0 && units_of(row) <= spare_units_;
    return units_of(row) - units(*group.set_aside.rbegin()) <= spare_units_;
  }

  // The row must fit.
  void take(Index row);

  // The gain divided by the row's cost, in a unit of this budget's own. Rows that cost nothing come
  // before all others, in the order of their gains.
  double per_cost(Index row, double gain) const {
    return costs_ ? gain / std::max((*costs_)[row] * units_per_cost_, 1e-100) : gain;
  }

 private:
  struct Group {
    Index room;                       // How many more it may have.
    std::multiset<double> set_aside;  // The lowest costs, one for each pick that it is short of.
  };

  // More than any total, and small enough that a difference cannot overflow.
  static constexpr std::int64_t too_many_units = std::int64_t{1} << 61;

  std::int64_t units(double cost) const {
    return std::int64_t(std::min(cost * units_per_cost_, double(too_many_units)));
  }
  double cost_of(Index row) const { return costs_ ? (*costs_)[row] : 0; }
  std::int64_t units_of(Index row) const { return units(cost_of(row)); }
  Index group_of(Index row) const { return group_numbers_ ? (*group_numbers_)[row] : 0; }

  void set_aside_cheapest(std::span<const Index> at_least, std::span<const Index> free);

  Index size_;
  std::shared_ptr<const std::vector<double>> costs_;
  std::shared_ptr<const std::vector<std::int32_t>> group_numbers_;
  double units_per_cost_;  // A power of two.
  std::vector<Group> groups_;
  // What is neither taken nor set aside.
  Index spare_places_;
  std::int64_t spare_units_;
};

}  // namespace gbald
