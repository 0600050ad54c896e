// Values grouped by a small integer key: a counting sort.
#pragma once

#include <span>

#include "support.hpp"

namespace gbald {

class Groups {
 public:
  Groups() = default;

  // Files value(i) under key(i) < keys for each i < count, keeping their order within a group.
  template <class Key, class Value>
  Groups(Index count, Index keys, Key key, Value value) : starts_(keys + 2), values_(count) {
    for (Index i = 0; i < count; ++i) ++starts_[key(i) + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (Index i = 0; i < count; ++i) values_[starts_[key(i) + 1]++] = value(i);
  }

  std::span<const Index> all() const { return values_; }
  std::span<const Index> operator[](Index key) const {
    return all().subspan(starts_[key], starts_[key + 1] - starts_[key]);
  }

 private:
  std::vector<Index> starts_;
  Buffer<Index> values_;
};

}  // namespace gbald
