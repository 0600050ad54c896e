#include "shortlists.hpp"

#include <cstring>

namespace gbald {
namespace {

// Puts each neighbour at the number of nearer ones, with no branch on the data. It fails on a long
// list, and on one with ties in float32.
bool sort_by_counting(std::span<const Neighbor> neighbors, std::vector<Neighbor>& sorted) {
  constexpr Index most = 64;
  const Index count = Index(neighbors.size());
  if (count >= most) return false;
  float keys[most] = {};
  std::int32_t places[most] = {};
  for (Index i = 0; i < count; ++i) keys[i] = float(std::min(neighbors[i].squared_distance, 1e38));
  for (Index first = 0; first < count; first += 8) {
    using Four = float __attribute__((vector_size(16)));
    Four own[2];
    decltype(own[0] < own[0]) nearer[2] = {};
    std::memcpy(own, keys + first, sizeof own);
    for (Index j = 0; j < count; ++j) {
      for (Index v = 0; v < 2; ++v) nearer[v] -= keys[j] < own[v];
    }
    std::memcpy(places + first, nearer, sizeof nearer);
  }
  sorted.resize(count);
  std::uint64_t filled = 0;
  for (Index i = 0; i < count; ++i) {
    sorted[places[i]] = neighbors[i];
    filled |= std::uint64_t{1} << places[i];
  }
  return filled + 1 == std::uint64_t{1} << count;
}

}  // namespace

float value_of_rank(float* values, Index size, Index k) {
  float *from = values, *below = values + size, *above = values + 2 * size;
  for (const simd::Table& table = simd::active();;) {
    if (size <= 4 * table.lanes) return table.value_of_rank(from, size, k);
    const float a = from[0], b = from[size / 2], c = from[size - 1];
    const float pivot = std::max(std::min(a, b), std::min(std::max(a, b), c));
    Index lower = 0, higher = 0;
    for (Index i = 0; i < size; ++i) {
      const float x = from[i];
      below[lower] = above[higher] = x;
      lower += x < pivot;
      higher += x > pivot;
    }
    if (k < lower) {
      std::swap(from, below);
      size = lower;
    } else if (k >= size - higher) {
      std::swap(from, above);
      k -= size - higher;
      size = higher;
    } else {
      return pivot;
    }
  }
}

void measure(const Rows& rows, Point& point, std::span<Neighbor> neighbors) {
  constexpr std::size_t batch = 32;
  for (const Neighbor& neighbor : neighbors) prefetch_row(rows, neighbor.row);
  for (std::size_t first = 0; first < neighbors.size(); first += batch) {
    const std::size_t count = std::min(batch, neighbors.size() - first);
    Index listed[batch];
    double squares[batch];
    for (std::size_t i = 0; i < count; ++i) listed[i] = neighbors[first + i].row;
    point.squared_distances(rows, {listed, count}, squares);
    for (std::size_t i = 0; i < count; ++i) neighbors[first + i].squared_distance = squares[i];
  }
}

Shortlists::Shortlists(const Frame& frame, const Rows& rows, const Rows& queries, Index k)
    : frame_(frame),
      rows_(rows),
      queries_(queries),
      k_(k),
      capacity_(std::min(2 * k + 8, rows.size() + 1)),
      entries_(queries.size() * capacity_),
      limits_(queries.size(), infinity32),
      sizes_(queries.size(), 0) {}

void Shortlists::start(Strip& strip, const Panels& panels, Scratch& scratch) {
  // The k-th smallest of the groups' least upper bounds is little above the k-th smallest of all.
  const Index count = panels.size(), groups = std::min(count, round_up(3 * k_ / 2 + 8, 8));
  scratch.values.resize(room_to_rank(groups));
  float* const least = scratch.values.data();
  const float *lowers = strip.lower_bounds(panels), *const slacks = panels.slacks();
  for (Index r = 0; r < strip.size(); ++r, lowers += strip.stride()) {
    const Index list = strip.row(r);
    const float slack = strip.slack(r);
    std::fill_n(least, groups, infinity32);
    for (Index first = 0; first < count; first += groups) {
      for (Index g = 0, end = std::min(groups, count - first); g < end; ++g) {
        least[g] = std::min(least[g], frame_.upper(lowers[first + g], slack + slacks[first + g]));
      }
    }
    if (groups >= k_) limits_[list] = std::min(limits_[list], value_of_rank(least, groups, k_ - 1));
    const float limit = limits_[list];
    for (Index first = 0; first < count; first += 256) {
      std::uint8_t near[256];
      Index found = 0;
      for (Index c = 0, end = std::min<Index>(256, count - first); c < end; ++c) {
        near[found] = std::uint8_t(c);
        found += lowers[first + c] <= limit;
      }
      for (const Index c : std::span(near, found)) {
        offer(list, panels.row(first + c), lowers[first + c], slack + slacks[first + c]);
      }
    }
  }
}

Index Shortlists::key(Index list) const {
  const Entry* const entries = &entries_[list * capacity_];
  const auto by_row = [](const Entry& a, const Entry& b) { return a.row < b.row; };
  return std::min_element(entries, entries + sizes_[list], by_row)->row;
}

void Shortlists::drop_distant(Index list) {
  Entry* const entries = &entries_[list * capacity_];
  const Index size = sizes_[list];
  if (size <= k_) return;
  float few[room_to_rank(128)];
  Buffer<float> many(size > 128 ? room_to_rank(size) : 0);
  float* const uppers = many.empty() ? few : many.data();
  for (Index i = 0; i < size; ++i) uppers[i] = entries[i].upper;
  const float limit = limits_[list] = std::min(limits_[list], value_of_rank(uppers, size, k_ - 1));
  Index kept = 0;
  for (Index i = 0; i < size; ++i) {
    const Entry entry = entries[i];
    entries[kept] = entry;
    kept += entry.lower <= limit;
  }
  sizes_[list] = std::uint32_t(kept);
}

void Shortlists::shrink(Index list) {
  drop_distant(list);
  if (sizes_[list] <= (capacity_ + k_) / 2) return;
  // Float32 cannot tell these rows apart, so float64 decides now.
  Scratch scratch;
  const std::span<const Neighbor> nearest = finish(list, scratch);
  Entry* entry = &entries_[list * capacity_];
  for (const Neighbor& neighbor : nearest) {
    const float upper = frame_.limit(neighbor.squared_distance);
    *entry++ = {std::min(upper, 1e36f) * 0.9999f - 1e-29f, upper, std::uint32_t(neighbor.row)};
  }
  sizes_[list] = std::uint32_t(k_);
  limits_[list] = std::min(limits_[list], entry[-1].upper);
}

std::span<const Neighbor> Shortlists::finish(Index list, Scratch& scratch) {
  drop_distant(list);
  const std::span entries(&entries_[list * capacity_], sizes_[list]);
  std::vector<Neighbor>& found = scratch.neighbors;
  found.resize(entries.size());
  for (std::size_t i = 0; i < entries.size(); ++i) found[i].row = entries[i].row;
  scratch.point.set(queries_, list);
  measure(rows_, scratch.point, found);
  if (sort_by_counting(found, scratch.sorted)) {
    found.swap(scratch.sorted);
  } else {
    std::sort(found.begin(), found.end());
  }
  return std::span(found).first(std::min(Index(found.size()), k_));
}

}  // namespace gbald
