// The tile engine's coarse filter: rows rounded to 8 bits, and their products.
//
// A word holds four columns of a row. The products of two words are summed in one of two ways:
//
//   wide    in 32 bits, by one instruction (AVX-512 VNNI, Arm's dot product).
//   narrow  in two halves of 16 bits (AVX2, AVX-512 without VNNI). Rows are rounded so coarsely
//           that the values of a half have a length below 2^7.5 in each chunk. By Cauchy-Schwarz
//           the chunk's sum then fits, and it is widened only once a chunk.
//
// x86 wants one side unsigned, so a strip's values carry an offset, and each chunk's sum starts at
// minus what the offset will add. A narrow sum may wrap on its way; it ends in range.
#pragma once

#include "tiles.hpp"

#if defined(__AVX2__) || defined(__ARM_FEATURE_DOTPROD)
namespace gbald::simd {
namespace {

using Words = Integers<float>;

#if defined(__AVX512VNNI__) || defined(__ARM_FEATURE_DOTPROD)
constexpr bool narrow = false;
constexpr Index chunk_words = 64;
constexpr int largest_value = 127;
using Sums = Words;
GBALD_INLINE Words widened(Sums sums) { return sums; }
#else
constexpr bool narrow = true;
constexpr Index chunk_words = least_chunk_words;
constexpr int largest_value = 90;  // Two products of 180 and 90 do not saturate.
using Sums = std::uint16_t __attribute__((vector_size(GBALD_BYTES)));
using Raw = long long __attribute__((vector_size(GBALD_BYTES)));
GBALD_INLINE Words widened(Sums sums) {
  return Words(GBALD_X86(madd_epi16)(Raw(sums), GBALD_X86(set1_epi16)(1)));
}
#endif
// Rounding 32 values adds up to 2.83 to their length, and 180.83^2 < 2^15.
constexpr float longest_half = 178;

// The assembly keeps each sum in its register. GCC copies and spills them around intrinsics.
GBALD_INLINE Sums add_products(Sums sums, Words strip, Words panel) {
#if defined(__ARM_FEATURE_DOTPROD)
  return vdotq_s32(sums, int8x16_t(strip), int8x16_t(panel));
#elif defined(__AVX512VNNI__)
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(strip), "v"(panel));
  return sums;
#else
  const auto products = Sums(GBALD_X86(maddubs_epi16)(Raw(strip), Raw(panel)));
  __asm__("vpaddw %1, %0, %0" : "+v"(sums) : "v"(products));
  return sums;
#endif
}

#if defined(__ARM_FEATURE_DOTPROD)
constexpr int strip_offset = 0;
#else
constexpr int strip_offset = largest_value;
#endif
constexpr Index byte_vectors = GBALD_BYTES == 32 ? 2 : 3;

GBALD_INLINE void write_low_bytes(void* to, Words v) {
#if GBALD_BYTES == 32
  const auto low = Words(_mm256_shuffle_epi8(__m256i(v), _mm256_set1_epi32(0x0c080400)));
  write(to, __builtin_shufflevector(low, low, 0, 4));
#else
  using LowBytes = std::int8_t __attribute__((vector_size(GBALD_BYTES / 4)));
  write(to, __builtin_convertvector(v, LowBytes));
#endif
}

// Folds a vector to four lanes: one for each place in a word.
template <class V, class Join>
GBALD_INLINE auto by_place(V v, Join join) {
  if constexpr (sizeof(V) == 16) {
    return v;
  } else {
    return by_place(join(half<0>(v), half<1>(v)), join);
  }
}

// The finest step that keeps the row's values, and its narrow sums, in range.
float rounding_step(const float* row, Index depth) {
  const auto larger = [](auto a, auto b) { return a > b ? a : b; };
  Floats peaks = {};
  float half_length = 0;
  for (Index i = 0; i < depth;) {
    Floats squares = {};
    for (const Index stop = smaller(i + 4 * chunk_words, depth); i < stop; i += width) {
      const Floats x = load(row + i), square = x * x;
      peaks = max(peaks, square);
      squares += square;
    }
    const auto places = by_place(squares, [](auto a, auto b) { return a + b; });
    half_length = larger(half_length, larger(places[0] + places[1], places[2] + places[3]));
  }
  const auto places = by_place(peaks, larger);
  const float peak = larger(larger(places[0], places[1]), larger(places[2], places[3]));
  const float square = larger(peak / (largest_value * largest_value),
                              narrow ? half_length / (longest_half * longest_half) : 0);
  return __builtin_sqrtf(larger(square, 1e-30f));  // The product of two steps is not subnormal.
}

Rounding round_row(const float* row, Index depth, bool for_strip, std::int32_t* out) {
  const float step = rounding_step(row, depth);
  // Adding 1.5 * 2^23 rounds to an integer, which is then the low bits of the sum.
  const Floats rounder = splat(12582912.0f + (for_strip ? strip_offset : 0));
  const Floats inverse = splat(1 / step), back = splat(-step);
  Floats residue = {};
  Words length = {};
  for (Index i = 0; i < depth; i += width) {
    const Floats x = load(row + i), shifted = fma(x, inverse, rounder), value = shifted - rounder;
    const Floats lost = fma(value, back, x);
    residue += lost * lost;
    length += __builtin_convertvector(value * value, Words);
    write_low_bytes(out + i / 4, Words(shifted));
  }
  return {step, float(total(length)) * step * step, __builtin_sqrtf(total(residue))};
}

void set_starts(std::int32_t* panel, Index words) {
  const Words offsets = Words{} + strip_offset * 0x01010101;
  for (Index k = 0, chunk = 0; k < words; ++chunk) {
    Sums sums = {};
    for (const Index stop = smaller(k + chunk_words, words); k < stop; ++k) {
      sums = add_products(sums, offsets, read<Words>(panel + k * width));
    }
    write(panel + (words + chunk) * width, -sums);
  }
}

// The distance that a limit on its square allows, rounded up.
GBALD_INLINE Floats reach(Floats limit) { return sqrt(max(limit, Floats{})) * (1 + 0x1p-20f); }

template <Index Vectors, bool Store>
Hit* byte_block(const ByteTile& tile, const float* row_reaches, Index row, Index column, Hit* hits,
                Prefetcher& ahead) {
  const Index words = tile.words, stride = tile.stride, panel_words = with_starts(words);
  const std::int32_t* a = tile.strip + row * stride;
  const std::int32_t* b = tile.panels + column * panel_words;
  Words dots[block_rows][Vectors] = {};
  for (Index k = 0, start = words; k < words; ++start) {
    ahead.request();
    Sums sums[block_rows][Vectors];
    GBALD_UNROLL
    for (Index r = 0; r < block_rows; ++r) {
      GBALD_UNROLL
      for (Index v = 0; v < Vectors; ++v) {
        sums[r][v] = read<Sums>(b + (v * panel_words + start) * width);
      }
    }
    const Index stop = smaller(k + chunk_words, words);
    do {
      Words panel[Vectors];
      GBALD_UNROLL
      for (Index v = 0; v < Vectors; ++v) panel[v] = read<Words>(b + (v * panel_words + k) * width);
      GBALD_UNROLL
      for (Index r = 0; r < block_rows; ++r) {
        const Words x = Words{} + a[r * stride + k];
        GBALD_UNROLL
        for (Index v = 0; v < Vectors; ++v) sums[r][v] = add_products(sums[r][v], x, panel[v]);
      }
    } while (++k < stop);
    GBALD_UNROLL
    for (Index r = 0; r < block_rows; ++r) {
      GBALD_UNROLL
      for (Index v = 0; v < Vectors; ++v) dots[r][v] += widened(sums[r][v]);
    }
  }

  // Several rows share a mask, since each loop over one costs a mispredicted branch.
  constexpr Index span = Vectors * width, together = span > 16 ? 1 : 4;
  std::uint64_t found[block_rows / together] = {};
  const RoundedSide &rows = tile.row_side, &columns = tile.column_side;
  GBALD_UNROLL
  for (Index v = 0; v < Vectors; ++v) {
    const Index at = column + v * width;
    const Floats steps = load(columns.steps + at) * -2.0f, lengths = load(columns.lengths + at);
    const Floats errors = load(columns.errors + at);
    const Floats reaches = Store ? Floats{} : reach(load(columns.limits + at));
    GBALD_UNROLL
    for (Index r = 0; r < block_rows; ++r) {
      const Floats dot = __builtin_convertvector(dots[r][v], Floats) * rows.steps[row + r];
      const Floats square = fma(dot, steps, lengths + rows.lengths[row + r]);
      if constexpr (Store) {
        const Floats least =
            max(sqrt(max(square, Floats{})) - (errors + rows.errors[row + r]), Floats{});
        write(tile.out + (row + r) * tile.out_stride + at, least * least * (1 - 0x1p-21f));
        continue;
      }
      const Floats allowed =
          max(reaches, splat(row_reaches[row + r])) + (errors + rows.errors[row + r]);
      found[r / together] |= std::uint64_t{at_most(square, allowed * allowed)}
                             << (r % together * span + v * width);
    }
  }
  for (Index group = 0; group < block_rows / together; ++group) {
    for (std::uint64_t bits = found[group]; bits; bits &= bits - 1) {
      const unsigned bit = __builtin_ctzll(bits);
      const Index r = row + group * together + bit / span, c = column + bit % span;
      *hits = {std::uint32_t(r), std::uint32_t(c), 0};
      hits += (r < tile.rows) & (c < tile.columns);
    }
  }
  return hits;
}

template <bool Store>
Index byte_blocks(const ByteTile& tile) {
  float row_reaches[max_lanes] = {};
  if (!Store) __builtin_memcpy(row_reaches, tile.row_side.limits, strip_rows * sizeof(float));
  for (Index r = 0; r < strip_rows; r += width)
    write(row_reaches + r, reach(load(row_reaches + r)));
  const Index blocks = (tile.columns / (byte_vectors * width) + 1) * (strip_rows / block_rows);
  Prefetcher ahead(tile.upcoming, blocks * (tile.words / chunk_words + 1));
  Hit* hits = tile.hits;
  for (Index column = 0; column < tile.columns;) {
    const Index vectors = smaller((tile.columns - column + width - 1) / width, byte_vectors);
    const auto block = vectors == 1   ? byte_block<1, Store>
                       : vectors == 2 ? byte_block<2, Store>
                                      : byte_block<byte_vectors, Store>;
    for (Index row = 0; row < tile.rows; row += block_rows) {
      hits = block(tile, row_reaches, row, column, hits, ahead);
    }
    column += vectors * width;
  }
  return hits - tile.hits;
}

Index byte_tile(const ByteTile& tile) {
  return tile.out ? byte_blocks<true>(tile) : byte_blocks<false>(tile);
}

std::int32_t byte_product(const std::int32_t* strip_row, const std::int32_t* other, Index words) {
  Words sums = {};
  for (Index k = 0; k < words; k += width) {
    sums += widened(add_products(Sums{}, read<Words>(strip_row + k), read<Words>(other + k)));
  }
  return total(sums);
}

GBALD_INLINE float dot_product(const float* a, const float* b, Index depth) {
  Floats sums[4] = {};
  Index i = 0;
  for (; i + 4 * width <= depth; i += 4 * width) {
    GBALD_UNROLL
    for (Index v = 0; v < 4; ++v) {
      sums[v] = fma(load(a + i + v * width), load(b + i + v * width), sums[v]);
    }
  }
  for (; i < depth; i += width) sums[0] = fma(load(a + i), load(b + i), sums[0]);
  return total((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

Index confirm(const Tile& tile, const float* columns, Index count) {
  Hit* kept = tile.hits;
  for (Index i = 0; i < count; ++i) {
    const std::uint32_t r = tile.hits[i].row, c = tile.hits[i].column;
    const float dot =
        dot_product(tile.strip + r * tile.stride, columns + c * tile.stride, tile.depth);
    const float value = tile.row_terms[r] + tile.column_terms[c] - 2 * dot;
    *kept = {r, c, value};
    kept += (value <= tile.row_limits[r]) | (value <= tile.column_limits[c]);
  }
  return kept - tile.hits;
}

constexpr ByteKernels byte_kernels{round_row, set_starts, byte_tile, byte_product, confirm};

}  // namespace
}  // namespace gbald::simd
#else
namespace gbald::simd {
constexpr ByteKernels byte_kernels{};
}
#endif
