// Rows of zeros and ones.
//
// A tile stores its columns as bit planes: plane p is a vector with one bit for each column, which
// is that column's value at position p. To count the ones that a row shares with all these columns,
// it adds up the planes at the positions of its own ones. The adders work on whole vectors of bits,
// at two instructions a plane with AVX-512. So a fingerprint with 50 ones meets 512 columns in a
// few hundred instructions, and no level needs an instruction that counts the bits of a vector.
//
// A group of planes holds 32 * lanes columns. Column c of a group is bit c / lanes of lane c %
// lanes.
#pragma once

#include "sums.hpp"

namespace gbald::simd {
namespace {

using Plane = std::uint32_t __attribute__((vector_size(GBALD_BYTES)));
constexpr Index group_columns = 32 * width;

// Packs 64 bytes that are 0 or 1, and adds all their bits to `seen`.
GBALD_INLINE std::uint64_t pack_word(const std::uint8_t* bytes, Bytes& seen) {
  std::uint64_t word = 0;
  GBALD_UNROLL
  for (Index at = 0; at < 64; at += GBALD_BYTES) {
    const Bytes some = read<Bytes>(bytes + at);
    seen |= some;
#if GBALD_BYTES == 64
    word = _mm512_test_epi8_mask(__m512i(some), __m512i(some));
#elif defined(GBALD_X86)
    using Raw = long long __attribute__((vector_size(GBALD_BYTES)));
    word |= std::uint64_t(std::uint32_t(GBALD_X86(movemask_epi8)(Raw(some != 0)))) << at;
#else
    for (Index i = 0; i < GBALD_BYTES;
         i += 8) {  // The product gathers eight low bits in its top byte.
      word |= read<std::uint64_t>(bytes + at + i) * 0x0102040810204080 >> 56 << (at + i);
    }
#endif
  }
  return word;
}

Index to_bits(const std::uint8_t* bytes, Index count, std::uint64_t* out) {
  Bytes seen = {};
  Index ones = 0, i = 0;
  for (; i + 64 <= count; i += 64)
    ones += __builtin_popcountll(*out++ = pack_word(bytes + i, seen));
  if (i < count) {
    std::uint8_t last[64] = {};
    __builtin_memcpy(last, bytes + i, count - i);
    ones += __builtin_popcountll(*out = pack_word(last, seen));
  }
  return total(absolute_byte_gaps(seen & 0xfe, Bytes{})) == 0 ? ones : -1;
}

Index bit_gaps(const std::uint64_t* a, const std::uint64_t* b, Index words) {
  Index count = 0;
#pragma GCC unroll 4
  for (Index i = 0; i < words; ++i) count += __builtin_popcountll(a[i] ^ b[i]);
  return count;
}

Index list_ones(const std::uint64_t* row, Index words, std::uint32_t* out) {
  Index count = 0;
  for (Index w = 0; w < words; ++w) {
    std::uint64_t word = row[w];
    std::uint32_t* to = out + count;
    count += __builtin_popcountll(word);
#if GBALD_BYTES == 64
    if (count > 8 * (w + 1)) {  // In a dense row, sixteen positions at a time are faster.
      auto starts = __builtin_convertvector(lane_numbers<float>(), Integers<float>);
      starts = (starts + std::int32_t(64 * w)) * std::int32_t(width);
      GBALD_UNROLL
      for (int i = 0; i < 4; ++i, word >>= 16, starts += std::int32_t(16 * width)) {
        write(to, _mm512_maskz_compress_epi32(__mmask16(word), __m512i(starts)));
        to += __builtin_popcount(std::uint16_t(word));
      }
      continue;
    }
#endif
    // Four at a time, whether or not there are four, since a branch for each would be mispredicted.
    do {
      GBALD_UNROLL
      for (int i = 0; i < 4; ++i, word &= word - 1) {
        *to++ = std::uint32_t((64 * w + __builtin_ctzll(word | 1ull << 63)) * width);
      }
    } while (word);
  }
  const Index padded = (count + planes_a_step - 1) / planes_a_step * planes_a_step;
  for (; count < padded; ++count) out[count] = std::uint32_t(64 * words * width);
  return padded;
}

// Transposes the Size x Size blocks of bits that lie across `Size` vectors: bit j of a block in
// vector i changes places with bit i of that block in vector j.
template <int Size>
GBALD_INLINE void transpose_bits(Plane* planes) {
  GBALD_UNROLL
  for (int shift = Size / 2; shift > 0; shift /= 2) {
    const std::uint32_t low = 0xffffffffu / ((1u << shift) + 1);  // 0x55555555, 0x33333333, ...
    GBALD_UNROLL
    for (int pair = 0; pair < Size / 2; ++pair) {
      const int i = pair / shift * 2 * shift + pair % shift;
      const Plane a = planes[i], b = planes[i + shift];
      planes[i] = (a & low) | (b << shift & ~low);
      planes[i + shift] = (a >> shift & low) | (b & ~low);
    }
  }
}

void to_planes(std::uint32_t* group, Index words) {
  for (Index block = 0; block < 2 * words; ++block, group += group_columns) {
    Plane planes[32];
    __builtin_memcpy(planes, group, sizeof planes);
    transpose_bits<32>(planes);
    __builtin_memcpy(group, planes, sizeof planes);
  }
}

// Adds a and b to `sum`, bit by bit, and returns the carries.
GBALD_INLINE Plane add_two(Plane& sum, Plane a, Plane b) {
#if GBALD_BYTES == 64
  const auto carries = Plane(_mm512_ternarylogic_epi32(__m512i(a), __m512i(b), __m512i(sum), 0xe8));
  sum = Plane(_mm512_ternarylogic_epi32(__m512i(sum), __m512i(a), __m512i(b), 0x96));
#else
  const Plane odd = a ^ b, carries = (a & b) | (odd & sum);
  sum ^= odd;
#endif
  return carries;
}

// Adds 2^Level listed planes to the binary digits below `Level`, and returns the carries beyond.
template <int Level>
GBALD_INLINE Plane add_planes(Plane* digits, const std::uint32_t* group,
                              const std::uint32_t* ones) {
  if constexpr (Level == 0) {
    return read<Plane>(group + *ones);
  } else {
    const Plane first = add_planes<Level - 1>(digits, group, ones);
    const Plane second = add_planes<Level - 1>(digits, group, ones + (1 << (Level - 1)));
    return add_two(digits[Level - 1], first, second);
  }
}

// Adds the listed planes [begin, end) to counts of `Size` binary digits.
template <int Size>
GBALD_INLINE void count_shared(const std::uint32_t* group, const std::uint32_t* ones, Index begin,
                               Index end, Plane* kept_digits) {
  static_assert(planes_a_step == 16);
  Plane digits[Size];
  GBALD_UNROLL
  for (int digit = 0; digit < Size; ++digit) digits[digit] = begin ? kept_digits[digit] : Plane{};
  const auto carry_from = [&](int digit, Plane carries) {
    GBALD_UNROLL
    for (; digit < Size; ++digit) {
      const Plane before = digits[digit];
      digits[digit] ^= carries;
      carries &= before;
    }
  };
  Index i = begin;
  for (; i + 64 <= end; i += 64) carry_from(6, add_planes<6>(digits, group, ones + i));
  for (; i < end; i += 16) carry_from(4, add_planes<4>(digits, group, ones + i));
  GBALD_UNROLL
  for (int digit = 0; digit < Size; ++digit) kept_digits[digit] = digits[digit];
}

// Turns a row's counts for the group that starts at column `first` into the tile's values.
template <int Size>
Hit* report_group(const SumTile& given, Index row, Index first, Plane* counts, Hit* hits) {
  const SumTile tile = given;  // A copy, which the compiler knows that no store changes.
  // After this, column j * lanes + l is in lane l of counts[j % Size], from bit j / Size * Size on.
  transpose_bits<Size>(counts);
  const float own_ones = float(tile.row_sums[row]), scale = float(tile.scale);
  const Index end = smaller(tile.end, first + group_columns);
  for (Index column = tile.begin > first ? tile.begin : first; column < end; column += width) {
    const unsigned j = unsigned(column - first) / width;
    const Plane count = counts[j % Size] >> (j / Size * Size) & (~0u >> (32 - Size));
    const Floats shared = __builtin_convertvector(Integers<float>(count), Floats);
    const Floats either = load(tile.column_ones + column) + own_ones - shared;
    Floats distance = either - shared;
    if (tile.metric == Metric::tanimoto) distance /= max(either, splat(1.0f));
    hits = report(tile, row, column, distance * distance * scale, hits);
  }
  return hits;
}

// `most` is the length of the longest list in the strip, and fits `Size` bits.
template <int Size>
Index meet_groups(const SumTile& tile, Index most) {
  // The rows take turns, so that dense ones find the planes of the others in the first cache.
  constexpr Index planes_a_turn = 128;
  Hit* hits = tile.hits;
  const Index start = tile.begin / group_columns * group_columns;
  for (Index first = start; first < tile.end; first += group_columns) {
    const auto* const group =
        static_cast<const std::uint32_t*>(tile.panels) + first / 32 * planes_for(tile.depth);
    Plane counts[strip_rows][Size];
    for (Index begin = 0; begin <= most; begin += planes_a_turn) {
      for (Index row = 0; row < tile.rows; ++row) {
        const Index end = smaller(begin + planes_a_turn, tile.listed_ones[row]);
        const auto* const ones = static_cast<const std::uint32_t*>(tile.strip) + row * tile.stride;
        if (begin == 0 || begin < end) count_shared<Size>(group, ones, begin, end, counts[row]);
      }
    }
    for (Index row = 0; row < tile.rows; ++row) {
      hits = report_group<Size>(tile, row, first, counts[row], hits);
    }
  }
  return hits - tile.hits;
}

Index bit_tile(const SumTile& tile) {
  Index most = 0;
  for (Index row = 0; row < tile.rows; ++row) {
    most = tile.listed_ones[row] > most ? tile.listed_ones[row] : most;
  }
  if (most < 256) return meet_groups<8>(tile, most);
  return most < 65'536 ? meet_groups<16>(tile, most) : meet_groups<32>(tile, most);
}

constexpr SumKernels sum_kernels{
    .to_bytes = {to_bytes<Half>, to_bytes<float>, to_bytes<double>, to_bytes<std::uint8_t>},
    .to_bits = to_bits,
    .bit_gaps = bit_gaps,
    .byte_gaps = {byte_gaps<absolute>, byte_gaps<unequal>},
    .gaps = {{float_gaps<absolute, Half>, float_gaps<absolute, float>, float_gaps<absolute, double>,
              float_gaps<absolute, std::uint8_t>},
             {float_gaps<unequal, Half>, float_gaps<unequal, float>, float_gaps<unequal, double>,
              float_gaps<unequal, std::uint8_t>}},
    .list_ones = list_ones,
    .to_planes = to_planes,
    .tile = {bit_tile, word_tile<Bytes>, word_tile<Doubles>},
};

}  // namespace
}  // namespace gbald::simd
