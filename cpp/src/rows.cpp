#include "gbald/rows.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "simd/table.hpp"
#include "support.hpp"

namespace gbald {

Rows::Rows(const void* data, Dtype dtype, Index size, Index columns)
    : data_(static_cast<const char*>(data)),
      dtype_(dtype),
      size_(size),
      stored_rows_(size),
      columns_(columns),
      value_bytes_(dtype == Dtype::u8 ? 1 : Index{2} << static_cast<int>(dtype)) {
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
  view.index_ = nullptr;
  return view;
}

Rows Rows::unit(Context& context) const {
  require(is_euclidean(), "unit rows are compared by Euclidean distance only");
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
  view.index_ = nullptr;
  return view;
}

void Rows::load(Index i, Index column, Index count, double* out) const {
  simd::active().load[int(dtype_)](address(i, column), scale(i), count, out);
}

double Rows::squared_distance(const double* point, Index i) const {
  return simd::active().squared_distance[int(dtype_)](point, address(i), scale(i), columns_);
}

namespace {

// The lowest result of find(begin, end) over blocks of the rows, where -1 means none.
template <class Find>
Index first_found(const Rows& rows, Context& context, Find find) {
  const Index block = 8 * grain(rows.columns());
  std::vector<Index> found(ceil_div(rows.size(), block));
  context.blocks(rows.size(), block,
                 [&](Index begin, Index end) { found[begin / block] = find(begin, end); });
  const auto first = std::find_if(found.begin(), found.end(), [](Index i) { return i >= 0; });
  return first == found.end() ? -1 : *first;
}

// `words` has a multiple of four entries.
std::uint64_t hash_words(const std::vector<std::uint64_t>& words) {
  std::uint64_t lanes[4] = {1, 2, 3, 4};
  for (std::size_t i = 0; i < words.size(); i += 4) {
    for (std::size_t j = 0; j < 4; ++j) {
      const std::uint64_t x = lanes[j] ^ words[i + j];
      lanes[j] = (x ^ (x >> 32)) * 0x9E3779B97F4A7C15;
    }
  }
  return mix(lanes[0] + std::rotl(lanes[1], 16) + std::rotl(lanes[2], 32) +
             std::rotl(lanes[3], 48));
}

// Writes a row as words that are equal exactly if the values are.
class RowKey {
 public:
  explicit RowKey(const Rows& rows)
      : rows_(rows), is_bytes_(rows.dtype() == Dtype::u8 && !rows.is_unit()) {
    Index words = rows.columns();
    if (is_bytes_) words = ceil_div(rows.columns(), 8);
    if (rows.form() == Form::bits) words = rows.bit_words();
    words_.resize(round_up(words, 4));
    values_.resize(words);
  }

  const std::vector<std::uint64_t>& of(Index i) {
    if (rows_.form() == Form::bits) {
      std::copy_n(rows_.bits(i), rows_.bit_words(), words_.begin());
    } else if (is_bytes_) {
      std::memcpy(words_.data(), rows_.address(i), rows_.columns());
    } else {
      rows_.load(i, values_.data());
      // Adding 0 turns -0.0 into 0.0.
      std::transform(values_.begin(), values_.end(), words_.begin(),
                     [](double value) { return std::bit_cast<std::uint64_t>(value + 0.0); });
    }
    return words_;
  }

 private:
  const Rows& rows_;
  const bool is_bytes_;
  std::vector<std::uint64_t> words_;
  std::vector<double> values_;
};

}  // namespace

Index first_bad_row(const Rows& rows, bool unit, Context& context) {
  const auto in_range = simd::active().in_range[int(rows.dtype())];
  const Index columns = rows.columns();
  const std::vector<double> zero(columns);
  return first_found(rows, context, [&](Index begin, Index end) -> Index {
    if (!unit && rows.is_contiguous() && in_range(rows.address(begin), (end - begin) * columns)) {
      return -1;
    }
    for (Index i = begin; i < end; ++i) {
      if (!in_range(rows.address(i), columns)) return i;
      if (unit && rows.squared_distance(zero.data(), i) < std::numeric_limits<double>::min()) {
        return i;
      }
    }
    return -1;
  });
}

Index first_negative_row(const Rows& rows, Context& context) {
  if (rows.dtype() == Dtype::u8 || rows.form() != Form::floats) return -1;
  return first_found(rows, context, [&](Index begin, Index end) -> Index {
    std::vector<double> values(rows.columns());
    for (Index i = begin; i < end; ++i) {
      rows.load(i, values.data());
      if (std::any_of(values.begin(), values.end(), [](double x) { return x < 0; })) return i;
    }
    return -1;
  });
}

std::vector<Index> first_copies(const Rows& rows, Context& context) {
  const Index size = rows.size(), columns = rows.columns();
  Buffer<std::uint64_t> hashes(size);
  context.blocks(size, grain(columns + 20), [&](Index begin, Index end) {
    RowKey key(rows);
    for (Index i = begin; i < end; ++i) hashes[i] = hash_words(key.of(i));
  });

  // Open addressing. A slot holds the upper half of a hash above its row + 1.
  const std::uint64_t mask = std::bit_ceil(std::uint64_t(size + size / 2 + 1)) - 1;
  Buffer<std::uint64_t> slots(mask + 1, 0);
  std::vector<Index> first(size);
  RowKey later(rows), earlier(rows);
  for (Index i = 0; i < size; ++i) {
    if (i % 1024 == 0) context.check();
    if (i + 16 < size) __builtin_prefetch(&slots[hashes[i + 16] & mask]);
    for (std::uint64_t at = hashes[i] & mask;; at = (at + 1) & mask) {
      if (!slots[at]) slots[at] = hashes[i] >> 32 << 32 | std::uint64_t(i + 1);
      if (slots[at] >> 32 != hashes[i] >> 32) continue;
      first[i] = Index(std::uint32_t(slots[at])) - 1;
      if (first[i] == i || later.of(i) == earlier.of(first[i])) break;
    }
  }
  return first;
}

}  // namespace gbald
