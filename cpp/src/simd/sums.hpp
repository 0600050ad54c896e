// Sums of gaps between rows of bytes or floats: for one pair, and for a tile. See metric.cpp.
#pragma once

#include "rows.hpp"
#include "tiles.hpp"

namespace gbald::simd {
namespace {

using Bytes = std::uint8_t __attribute__((vector_size(GBALD_BYTES)));
using Longs = Integers<double>;

// For each lane of 64 bits, the sum of |a - b| over its eight bytes.
GBALD_INLINE Longs absolute_byte_gaps(Bytes a, Bytes b) {
#if defined(GBALD_X86)
  using Raw = long long __attribute__((vector_size(GBALD_BYTES)));
  return Longs(GBALD_X86(sad_epu8)(Raw(a), Raw(b)));
#elif defined(__aarch64__)
  return Longs(vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(vabdq_u8(a, b)))));
#else
  Longs sums = {};
  for (Index i = 0; i < GBALD_BYTES; ++i) sums[i / 8] += a[i] > b[i] ? a[i] - b[i] : b[i] - a[i];
  return sums;
#endif
}

template <Gap Kind>
GBALD_INLINE Longs gaps_of(Bytes a, Bytes b) {
  if constexpr (Kind == absolute) return absolute_byte_gaps(a, b);
  return absolute_byte_gaps(a == b ? Bytes{} : Bytes{} + 1, Bytes{});
}

template <Gap Kind>
GBALD_INLINE Doubles gaps_of(Doubles a, Doubles b) {
  if constexpr (Kind == absolute) return Doubles(Longs(a - b) & INT64_MAX);
  return a == b ? Doubles{} : splat(1.0);
}

template <Gap Kind>
GBALD_INLINE double gap_between(double a, double b) {
  if constexpr (Kind == absolute) return __builtin_fabs(a - b);
  return a == b ? 0 : 1;
}

template <Gap Kind>
Index byte_gaps(const std::uint8_t* a, const std::uint8_t* b, Index count) {
  Longs sums = {};
  Index i = 0;
  for (; i + GBALD_BYTES <= count; i += GBALD_BYTES) {
    sums += gaps_of<Kind>(read<Bytes>(a + i), read<Bytes>(b + i));
  }
  Index sum = total(sums);
  for (; i < count; ++i) sum += Kind == absolute ? __builtin_abs(a[i] - b[i]) : a[i] != b[i];
  return sum;
}

// The order of the sum is that of squared_distances(), so it is the same at every level.
template <Gap Kind, class Stored>
double float_gaps(const double* point, const void* row, Index count) {
  constexpr Index step = lanes<double>;
  const auto* x = static_cast<const Stored*>(row);
  const Index whole = count / 8 * 8;
  Doubles sums[8 / step] = {};
  for (Index i = 0; i < whole; i += 8) {
    GBALD_UNROLL
    for (Index v = 0; v < 8 / step; ++v) {
      sums[v] += gaps_of<Kind>(values(x + i + v * step), load(point + i + v * step));
    }
  }
  double sum = sum_of_eight(sums);
  for (Index i = whole; i < count; ++i) sum += gap_between<Kind>(value(x[i]), point[i]);
  return sum;
}

template <class Stored>
bool to_bytes(const void* row, Index count, std::uint8_t* __restrict out) {
  const auto* x = static_cast<const Stored*>(row);
  // Adding 2^52 rounds to an integer, which is then the low bits of the sum.
  constexpr double rounder = 0x1p52;
  std::uint64_t differs = 0;
  for (Index i = 0; i < count; ++i) {
    const double given = value(x[i]);
    const auto bits = __builtin_bit_cast(std::uint64_t, given + rounder);
    out[i] = std::uint8_t(bits);
    const auto kept = __builtin_bit_cast(std::uint64_t, rounder) | (bits & 0xff);
    differs |= __builtin_bit_cast(double, kept) - rounder != given;
  }
  return differs == 0;
}

// Stores one vector of a tile's values, or adds those within a limit to the hits.
GBALD_INLINE Hit* report(const SumTile& tile, Index row, Index column, Floats found, Hit* hits) {
  if (tile.out) {
    write(tile.out + row * tile.out_stride + column - tile.begin, found);
    return hits;
  }
  unsigned near =
      at_most(found, max(splat(tile.row_limits[row]), load(tile.column_limits + column)));
  if (__builtin_expect(near == 0, 1)) return hits;
  if (tile.end - column < width) near &= (1u << (tile.end - column)) - 1;
  float stored[width];
  write(stored, found);
  return emit(hits, row, column - tile.begin, near, stored);
}

constexpr Index word_rows = 4, word_vectors = 2;

// Turns one vector of sums of gaps into the tile's values.
GBALD_INLINE HalfOfFloats tile_values(const SumTile& tile, Doubles gaps, Index row, Index column) {
  if (tile.metric == Metric::tanimoto) {
    const Doubles both_sums = load(tile.column_sums + column) + tile.row_sums[row];
    gaps = gaps > 0 ? (gaps + gaps) / (both_sums + gaps) : gaps;
  }
  return __builtin_convertvector(min(gaps * gaps * tile.scale, splat(1e37)), HalfOfFloats);
}

// `Word` is how a vector of 64-bit words is read: as Bytes or as Doubles.
template <Gap Kind, class Word>
Index word_tile_of(const SumTile& tile) {
  static_assert(word_vectors * lanes<double> == width);
  using Sum = decltype(gaps_of<Kind>(Word{}, Word{}));
  const auto* const strip = static_cast<const std::int64_t*>(tile.strip);
  const Index words = tile.depth;
  Hit* hits = tile.hits;
  for (Index column = tile.begin; column < tile.end; column += width) {
    const auto* const panel = static_cast<const std::int64_t*>(tile.panels) + column * words;
    for (Index row = 0; row < tile.rows; row += word_rows) {
      Sum sums[word_rows][word_vectors] = {};
      for (Index k = 0; k < words; ++k) {
        GBALD_UNROLL
        for (Index r = 0; r < word_rows; ++r) {
          const auto x = Word(Longs{} + read<std::int64_t>(strip + (row + r) * tile.stride + k));
          GBALD_UNROLL
          for (Index v = 0; v < word_vectors; ++v) {
            sums[r][v] += gaps_of<Kind>(x, read<Word>(panel + k * width + v * lanes<double>));
          }
        }
      }
      float found[word_rows][width];
      GBALD_UNROLL
      for (Index r = 0; r < word_rows; ++r) {
        GBALD_UNROLL
        for (Index v = 0; v < word_vectors; ++v) {
          const Index at = v * lanes<double>;
          const auto gaps = __builtin_convertvector(sums[r][v], Doubles);
          write(found[r] + at, tile_values(tile, gaps, row + r, column + at));
        }
      }
      for (Index r = 0; r < word_rows && row + r < tile.rows; ++r) {
        hits = report(tile, row + r, column, load(found[r]), hits);
      }
    }
  }
  return hits - tile.hits;
}

template <class Word>
Index word_tile(const SumTile& tile) {
  return gap_of(tile.metric) == absolute ? word_tile_of<absolute, Word>(tile)
                                         : word_tile_of<unequal, Word>(tile);
}

}  // namespace
}  // namespace gbald::simd
