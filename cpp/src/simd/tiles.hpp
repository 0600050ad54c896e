// The matrix product of the tile engine, and the loops that reduce its strips.
#pragma once

#include "vector.hpp"

namespace gbald::simd {
namespace {

// A block of sums that fills the registers: 32 of them on AVX-512 and NEON, else 16.
#if GBALD_BYTES == 64 || defined(__aarch64__)
constexpr Index block_rows = 8, block_vectors = 3;
#elif GBALD_BYTES == 32
constexpr Index block_rows = 4, block_vectors = 3;
#else
constexpr Index block_rows = 4, block_vectors = 2;
#endif
constexpr Index width = lanes<float>;

GBALD_INLINE Index smaller(Index a, Index b) { return a < b ? a : b; }

GBALD_INLINE Hit* emit(Hit* hits, Index row, Index column, std::uint64_t bits,
                       const float* values) {
  for (; bits; bits &= bits - 1) {
    const int lane = __builtin_ctzll(bits);
    *hits++ = {std::uint32_t(row), std::uint32_t(column + lane), values[lane]};
  }
  return hits;
}

// Asks for the next strip's cache lines a few at a time, so that they arrive during the product.
struct Prefetcher {
  const void* const* rows;
  Index lines, each, done = 0;

  Prefetcher(Upcoming upcoming, Index requests)
      : rows(upcoming.rows),
        lines(upcoming.bytes ? strip_rows * (upcoming.bytes / 64 + 1) : 0),
        each(lines ? lines / requests + 2 : 0) {}

  GBALD_INLINE void request() {
    const Index stop = smaller(done + each, lines);
    for (std::uint64_t line = done; line < std::uint64_t(stop); ++line) {
      __builtin_prefetch(static_cast<const char*>(rows[line % strip_rows]) + line / strip_rows * 64,
                         0, 2);
    }
    done = stop;
  }
};

constexpr Index steps_a_request = 16;

template <Index Vectors, bool Store>
Hit* tile_block(const Tile& tile, Index row, Index column, Hit* hits, Prefetcher& ahead) {
  const Index depth = tile.depth, stride = tile.stride;
  const float* a = tile.strip + row * stride;
  const float* b = tile.panels + column * depth;
  Floats sums[block_rows][Vectors] = {};
  for (Index k = 0; k < depth;) {
    ahead.request();
    const Index stop = smaller(k + steps_a_request, depth);
    do {
      Floats panel[Vectors];
      GBALD_UNROLL
      for (Index v = 0; v < Vectors; ++v) panel[v] = load(b + (v * depth + k) * width);
      GBALD_UNROLL
      for (Index r = 0; r < block_rows; ++r) {
        const Floats x = splat(a[r * stride + k]);
        GBALD_UNROLL
        for (Index v = 0; v < Vectors; ++v) sums[r][v] = fma(x, panel[v], sums[r][v]);
      }
    } while (++k < stop);
  }

  alignas(GBALD_BYTES) float local[block_rows * Vectors * width];
  float* const out = Store ? tile.out + row * tile.out_stride + column : local;
  const Index out_stride = Store ? tile.out_stride : Vectors * width;
  const float *row_terms = tile.row_terms + row, *column_terms = tile.column_terms + column;
  const float *row_limits = tile.row_limits + row, *column_limits = tile.column_limits + column;
  std::uint64_t found[block_rows], any = 0;
  GBALD_UNROLL
  for (Index r = 0; r < block_rows; ++r) {
    const Floats term = splat(row_terms[r]), limit = splat(row_limits[r]);
    std::uint64_t bits = 0;
    GBALD_UNROLL
    for (Index v = 0; v < Vectors; ++v) {
      const Floats value = sums[r][v] + (term + load(column_terms + v * width));
      const Floats other = load(column_limits + v * width);
      write(out + r * out_stride + v * width, value);
      bits |= std::uint64_t{at_most(value, Store ? limit + other : max(limit, other))} << v * width;
    }
    any |= found[r] = bits;
  }
  if (!any) return hits;
  const Index left = tile.columns - column;
  const std::uint64_t real = left < 64 ? (std::uint64_t{1} << left) - 1 : ~std::uint64_t{0};
  for (Index r = 0; r < block_rows && row + r < tile.rows; ++r) {
    hits = emit(hits, row + r, column, found[r] & real, out + r * out_stride);
  }
  return hits;
}

template <bool Store>
Index tile_blocks(const Tile& tile) {
  Hit* hits = tile.hits;
  const Index blocks = (tile.columns / (block_vectors * width) + 1) * (strip_rows / block_rows);
  Prefetcher ahead(tile.upcoming, blocks * (tile.depth / steps_a_request + 1));
  for (Index column = 0; column < tile.columns;) {
    const Index left = (tile.columns - column + width - 1) / width;
    // A block of one vector is slow, so four are split evenly.
    const Index vectors = left == 4 ? 2 : left < block_vectors ? left : block_vectors;
    const auto block = vectors == 1   ? tile_block<1, Store>
                       : vectors == 2 ? tile_block<2, Store>
                                      : tile_block<block_vectors, Store>;
    for (Index row = 0; row < tile.rows; row += block_rows)
      hits = block(tile, row, column, hits, ahead);
    column += vectors * width;
  }
  return hits - tile.hits;
}

Index tile(const Tile& tile) {
  return tile.out ? tile_blocks<true>(tile) : tile_blocks<false>(tile);
}

TwoSmallest two_smallest(const float* values, Index count) {
  constexpr float infinity = __builtin_inff();
  Floats first = splat(infinity), second = first;
  Integers<float> where{};
  for (Index i = 0; i < count; i += width) {
    const Floats x = lane_numbers<float>() < float(count - i) ? load(values + i) : splat(infinity);
    second = min(second, max(first, x));
    where = x < first ? Integers<float>{} + std::int32_t(i) : where;
    first = min(first, x);
  }
  float least = infinity, next = infinity;
  GBALD_UNROLL
  for (Index lane = 0; lane < width; ++lane) {
    const float larger = first[lane] > least ? first[lane] : least;
    next = larger < next ? larger : next;
    next = second[lane] < next ? second[lane] : next;
    least = first[lane] < least ? first[lane] : least;
  }
  Index position = count;
  for (unsigned bits = at_most(first, splat(least)); bits; bits &= bits - 1) {
    const int lane = __builtin_ctz(bits);
    if (where[lane] + lane < position) position = where[lane] + lane;
  }
  return {least, next, position};
}

Index next_equal(const double* values, Index begin, Index end, double value) {
  const Doubles wanted = splat(value);
  for (; begin + lanes<double> <= end; begin += lanes<double>) {
    const Doubles some = load(values + begin);
    const unsigned equal = at_most(some, wanted) & at_most(wanted, some);
    if (equal) return begin + __builtin_ctz(equal);
  }
  while (begin < end && values[begin] != value) ++begin;
  return begin;
}

// It is the largest value that has at most k others below it.
float value_of_rank(const float* values, Index count, Index k) {
  const Floats lowest = splat(-__builtin_inff());
  Floats best = lowest;
  for (Index i = 0; i < count; i += width) {
    const Floats x = lane_numbers<float>() < float(count - i) ? load(values + i) : lowest;
    Integers<float> even{}, odd{};
    Index j = 0;
    for (; j + 2 <= count; j += 2) {
      even = values[j] < x ? even + 1 : even;
      odd = values[j + 1] < x ? odd + 1 : odd;
    }
    if (j < count) even -= values[j] < x;
    best = max(best, even + odd <= std::int32_t(k) ? x : lowest);
  }
  float largest = best[0];
  GBALD_UNROLL
  for (Index lane = 1; lane < width; ++lane) largest = best[lane] > largest ? best[lane] : largest;
  return largest;
}

}  // namespace
}  // namespace gbald::simd
