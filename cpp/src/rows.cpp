#include "gbald/rows.hpp"

#include <bit>
#include <cmath>

#include "simd/table.hpp"
#include "support.hpp"

namespace gbald {

Rows::Rows(const void* data, Dtype dtype, Index size, Index columns)
    : data_(static_cast<const char*>(data)),
      dtype_(dtype),
      size_(size),
      stored_rows_(size),
      columns_(columns) {
  require(size >= 0 && columns > 0, "a matrix needs at least one column");
  require(size < Index{1} << 31, "a matrix can have at most 2,147,483,647 rows");
}

Rows Rows::take(std::span<const Index> rows) const {
  auto map = std::make_shared<std::vector<Index>>(rows.begin(), rows.end());
  for (Index& row : *map) {
    require(row >= 0 && row < size_, "a row number is out of range");
    row = source(row);
  }
  Rows view = *this;
  view.size_ = Index(rows.size());
  view.map_ = std::move(map);
  return view;
}

Rows Rows::unit(Context& context) const {
  const Rows stored(data_, dtype_, stored_rows_, columns_);
  const std::vector<double> zero(columns_);
  auto scales = std::make_shared<std::vector<double>>(stored_rows_);
  context.blocks(stored_rows_, grain(columns_), [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      (*scales)[i] = 1 / std::sqrt(stored.squared_distance(zero.data(), i));
    }
  });
  Rows view = *this;
  view.scales_ = std::move(scales);
  return view;
}

void Rows::load(Index i, Index column, Index count, double* out) const {
  simd::active().load[int(dtype_)](address(i, column), scale(i), count, out);
}

double Rows::squared_distance(const double* point, Index i) const {
  return simd::active().squared_distance[int(dtype_)](point, address(i), scale(i), columns_);
}

Index first_bad_row(const Rows& rows, bool unit, Context& context) {
  const auto in_range = simd::active().in_range[int(rows.dtype())];
  const Index columns = rows.columns(), block = 8 * grain(columns);
  const std::vector<double> zero(columns);
  const auto bad = [&](Index i) {
    return !in_range(rows.address(i), columns) ||
           (unit && rows.squared_distance(zero.data(), i) < std::numeric_limits<double>::min());
  };
  std::vector<Index> found(ceil_div(rows.size(), block), -1);
  context.blocks(rows.size(), block, [&](Index begin, Index end) {
    if (!unit && rows.is_contiguous() && in_range(rows.address(begin), (end - begin) * columns)) {
      return;
    }
    for (Index i = begin; i < end; ++i) {
      if (bad(i)) return void(found[begin / block] = i);
    }
  });
  const auto first = std::find_if(found.begin(), found.end(), [](Index i) { return i >= 0; });
  return first == found.end() ? -1 : *first;
}

namespace {

std::uint64_t hash_values(const std::vector<double>& values) {
  std::uint64_t lanes[4] = {1, 2, 3, 4};
  for (std::size_t i = 0; i < values.size(); i += 4) {
    for (std::size_t j = 0; j < 4; ++j) {
      const auto bits = std::bit_cast<std::uint64_t>(values[i + j] + 0.0);  // -0.0 becomes 0.0.
      const std::uint64_t x = lanes[j] ^ bits;
      lanes[j] = (x ^ (x >> 32)) * 0x9E3779B97F4A7C15;
    }
  }
  return mix(lanes[0] + std::rotl(lanes[1], 16) + std::rotl(lanes[2], 32) +
             std::rotl(lanes[3], 48));
}

}  // namespace

std::vector<Index> first_copies(const Rows& rows, Context& context) {
  const Index size = rows.size(), columns = rows.columns();
  Buffer<std::uint64_t> hashes(size);
  context.blocks(size, grain(columns + 20), [&](Index begin, Index end) {
    std::vector<double> values(round_up(columns, 4));
    for (Index i = begin; i < end; ++i) {
      rows.load(i, values.data());
      hashes[i] = hash_values(values);
    }
  });

  // Open addressing. A slot holds the upper half of a hash above its row + 1.
  const std::uint64_t mask = std::bit_ceil(std::uint64_t(size + size / 2 + 1)) - 1;
  Buffer<std::uint64_t> slots(mask + 1, 0);
  std::vector<Index> first(size);
  std::vector<double> a(columns), b(columns);
  for (Index i = 0; i < size; ++i) {
    if (i % 1024 == 0) context.check();
    if (i + 16 < size) __builtin_prefetch(&slots[hashes[i + 16] & mask]);
    for (std::uint64_t at = hashes[i] & mask;; at = (at + 1) & mask) {
      if (!slots[at]) slots[at] = hashes[i] >> 32 << 32 | std::uint64_t(i + 1);
      if (slots[at] >> 32 != hashes[i] >> 32) continue;
      first[i] = Index(std::uint32_t(slots[at])) - 1;
      if (first[i] == i) break;
      rows.load(i, a.data());
      rows.load(first[i], b.data());
      if (a == b) break;
    }
  }
  return first;
}

}  // namespace gbald
