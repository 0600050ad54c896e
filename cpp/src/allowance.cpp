#include "gbald/allowance.hpp"

#include <cmath>

#include "support.hpp"

namespace gbald {
namespace {

bool all_below(std::span<const Index> numbers, Index limit) {
  return std::all_of(numbers.begin(), numbers.end(), [&](Index i) { return i >= 0 && i < limit; });
}

void check(const Budget& budget, std::span<const Index> free) {
  const auto is_cost = [](double cost) { return cost >= 0 && cost < infinity; };
  require(budget.n >= 0, "n must not be negative");
  require(budget.costs.empty() || Index(budget.costs.size()) == budget.size,
          "each row needs a cost");
  require(is_cost(budget.total) && std::all_of(budget.costs.begin(), budget.costs.end(), is_cost),
          "the costs and their total must be finite and not negative");
  require(Index(budget.groups.size()) == (budget.at_least.empty() ? 0 : budget.size),
          "each row needs a group");
  require(budget.at_least.size() == budget.at_most.size() &&
              all_below(budget.groups, Index(budget.at_least.size())),
          "each group needs both limits");
  for (std::size_t group = 0; group < budget.at_least.size(); ++group) {
    require(budget.at_least[group] >= 0 && budget.at_least[group] <= budget.at_most[group],
            "at_least must be from 0 to at_most");
  }
  require(all_below(free, budget.size), "a row number is out of range");
}

}  // namespace

Allowance::Allowance(const Budget& budget, std::span<const Index> free)
    : size_(budget.size), spare_places_(budget.n) {
  check(budget, free);
  if (!budget.costs.empty()) {
    costs_ = std::make_shared<std::vector<double>>(budget.costs.begin(), budget.costs.end());
  }
  units_per_cost_ = std::ldexp(1.0, 59 - std::ilogb(std::max(budget.total, 1e-280)));
  spare_units_ = units(budget.total);
  spare_units_ += spare_units_ >> 51;  // The costs and the total were each rounded once.
  if (budget.at_most.empty()) {
    groups_.push_back({budget.n, {}});
    return;
  }
  group_numbers_ =
      std::make_shared<std::vector<std::int32_t>>(budget.groups.begin(), budget.groups.end());
  for (const Index most : budget.at_most) groups_.push_back({most, {}});
  set_aside_cheapest(budget.at_least, free);
}

void Allowance::set_aside_cheapest(std::span<const Index> at_least, std::span<const Index> free) {
  for (const Index row : free) {
    std::multiset<double>& lowest = groups_[group_of(row)].set_aside;
    if (Index(lowest.size()) < at_least[group_of(row)]) {
      lowest.insert(cost_of(row));
    } else if (!lowest.empty() && cost_of(row) < *lowest.rbegin()) {
      lowest.erase(std::prev(lowest.end()));
      lowest.insert(cost_of(row));
    }
  }
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    require(Index(groups_[group].set_aside.size()) == at_least[group],
            "a group has fewer free rows than its at_least");
    spare_places_ -= at_least[group];
    for (const double cost : groups_[group].set_aside) {
      spare_units_ = std::max<std::int64_t>(spare_units_ - units(cost), -1);
    }
  }
  require(spare_places_ >= 0, "at_least asks for more than n picks");
}

Allowance Allowance::among(std::span<const Index> rows) const {
  require(all_below(rows, size_), "a row number is out of range");
  Allowance view = *this;
  view.size_ = Index(rows.size());
  if (costs_) {
    auto costs = std::make_shared<std::vector<double>>(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) (*costs)[i] = cost_of(rows[i]);
    view.costs_ = std::move(costs);
  }
  if (!group_numbers_) return view;
  // Only the groups of those rows are kept, so that a copy is quick. What is set aside for the
  // others stays out of the spare places and units.
  view.groups_ = {};
  std::vector<std::int32_t> new_numbers(groups_.size(), -1);
  auto numbers = std::make_shared<std::vector<std::int32_t>>(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Index group = group_of(rows[i]);
    if (new_numbers[group] < 0) {
      new_numbers[group] = std::int32_t(view.groups_.size());
      view.groups_.push_back(groups_[group]);
    }
    (*numbers)[i] = new_numbers[group];
  }
  view.group_numbers_ = std::move(numbers);
  return view;
}

double Allowance::cost_set_aside() const {
  double sum = 0;
  for (const Group& group : groups_) {
    sum = std::accumulate(group.set_aside.begin(), group.set_aside.end(), sum);
  }
  return sum;
}

void Allowance::take(Index row) {
  require(fits(row), "the row does not fit the budget");
  Group& group = groups_[group_of(row)];
  --group.room;
  spare_units_ -= units_of(row);
  if (group.set_aside.empty()) {
    --spare_places_;
    return;
  }
  // The row is one of those that were set aside, or it replaces the dearest of them.
  auto freed = group.set_aside.lower_bound(cost_of(row));
  if (freed == group.set_aside.end()) --freed;
  spare_units_ += units(*freed);
  group.set_aside.erase(freed);
}

}  // namespace gbald
