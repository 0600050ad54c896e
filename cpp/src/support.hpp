// Small tools shared by the core's sources.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <new>
#include <numeric>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "gbald/context.hpp"

namespace gbald {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr float infinity32 = std::numeric_limits<float>::infinity();

inline void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

inline void require_weights(std::span<const double> weights) {
  require(
      std::all_of(weights.begin(), weights.end(), [](double w) { return w >= 0 && w < infinity; }),
      "weights must be finite and not negative");
}

inline Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
inline Index round_up(Index a, Index step) { return ceil_div(a, step) * step; }

// The step that cuts `count` rows into the fewest even pieces of up to `most`, a multiple of 16.
inline Index even_step(Index count, Index most) {
  return round_up(ceil_div(count, std::max<Index>(ceil_div(count, most), 1)), 16);
}

inline std::vector<Index> range(Index begin, Index end) {
  std::vector<Index> values(end - begin);
  std::iota(values.begin(), values.end(), begin);
  return values;
}

// It reorders the values.
inline Index quantile(std::vector<Index>& values, double share) {
  const auto at = values.begin() + Index(share * double(values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

// How many items of `cost` simple operations make a task worth a thread: about 0.2 ms.
inline Index grain(Index cost) { return std::max<Index>(400'000 / std::max<Index>(cost, 1), 1); }

void* allocate_aligned(std::size_t bytes);
void free_aligned(void* memory);

// Aligned for any vector. Values are not zeroed unless a fill value is given.
template <class T>
struct AlignedAllocator {
  using value_type = T;
  AlignedAllocator() = default;
  template <class U>
  AlignedAllocator(const AlignedAllocator<U>&) {}
  T* allocate(std::size_t n) { return static_cast<T*>(allocate_aligned(n * sizeof(T))); }
  void deallocate(T* memory, std::size_t) { free_aligned(memory); }
  template <class U>
  void construct(U* at) {
    ::new (static_cast<void*>(at)) U;
  }
  bool operator==(const AlignedAllocator&) const = default;
};

template <class T>
using Buffer = std::vector<T, AlignedAllocator<T>>;

// An array whose values are not yet set. Its pages cost nothing until they are written.
template <class T>
std::shared_ptr<T[]> shared_array(Index size) {
  return {static_cast<T*>(allocate_aligned(size * sizeof(T))), free_aligned};
}

// Calls body with the column count as a constant if it is 2 or 3, so that short loops unroll.
template <class Body>
auto with_columns(Index columns, Body body) {
  if (columns == 2) return body(std::integral_constant<Index, 2>{});
  if (columns == 3) return body(std::integral_constant<Index, 3>{});
  return body(columns);
}

inline std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

// SplitMix64. The standard library's distributions differ between platforms.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(mix(seed)) {}
  std::uint64_t next() { return mix(state_ += 0x9E3779B97F4A7C15); }
  double uniform() { return double(next() >> 11) * 0x1p-53; }
  Index below(Index size) { return Index(next() % std::uint64_t(size)); }

  // Up to `count` ascending numbers below `size`, one from each of as many equal stretches.
  std::vector<Index> spread(Index size, Index count) {
    std::vector<Index> rows = range(0, std::min(size, count));
    if (count >= size) return rows;
    for (Index& row : rows) {
      const Index begin = row * size / count;
      row = begin + below((row + 1) * size / count - begin);
    }
    return rows;
  }

 private:
  std::uint64_t state_;
};

// A row and a value. The better of two has the larger value, or on a tie the lower row.
struct Scored {
  double value;
  Index row;
  bool operator<(const Scored& other) const {
    return value < other.value || (value == other.value && row > other.row);
  }
};

}  // namespace gbald
