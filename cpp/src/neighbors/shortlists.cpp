#include "shortlists.hpp"

namespace gbald {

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

void measure(const Rows& rows, const double* point, std::span<Neighbor> neighbors) {
  for (const Neighbor& neighbor : neighbors) prefetch_row(rows, neighbor.row);
  const auto four_at_once = simd::active().squared_distances[int(rows.dtype())];
  for (; neighbors.size() >= 4; neighbors = neighbors.subspan(4)) {
    const void* addresses[4];
    double scales[4], squares[4];
    for (int i = 0; i < 4; ++i) {
      addresses[i] = rows.address(neighbors[i].row);
      scales[i] = rows.scale(neighbors[i].row);
    }
    four_at_once(point, addresses, scales, rows.columns(), squares);
    for (int i = 0; i < 4; ++i) neighbors[i].squared_distance = squares[i];
  }
  for (Neighbor& last : neighbors) last.squared_distance = rows.squared_distance(point, last.row);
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
  scratch.point.resize(rows_.columns());
  queries_.load(list, scratch.point.data());
  measure(rows_, scratch.point.data(), found);
  std::sort(found.begin(), found.end());
  return std::span(found).first(std::min(Index(found.size()), k_));
}

}  // namespace gbald
