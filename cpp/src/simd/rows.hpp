// Loops over one stored row.
#pragma once

#include "vector.hpp"

namespace gbald::simd {
namespace {

using Half = std::uint16_t;

GBALD_INLINE double value(float x) { return x; }
GBALD_INLINE double value(double x) { return x; }
GBALD_INLINE double value(std::uint8_t x) { return x; }
GBALD_INLINE double value(Half x) {
  // The bits of a finite half, moved into a double, differ from it only by the exponent's bias.
  const std::uint64_t bits = std::uint64_t(x & 0x7fff) << 42 | std::uint64_t(x & 0x8000) << 48;
  return __builtin_bit_cast(double, bits) * 0x1p1008;
}

GBALD_INLINE Doubles values(const double* from) { return load(from); }
GBALD_INLINE Doubles values(const float* from) { return widen(read<HalfOfFloats>(from)); }
GBALD_INLINE Doubles values(const Half* from) {
#if GBALD_BYTES == 64
  return widen(_mm256_cvtph_ps(read<__m128i>(from)));
#elif GBALD_BYTES == 32
  return widen(_mm_cvtph_ps(_mm_cvtsi64_si128(read<long long>(from))));
#else
  return Doubles{value(from[0]), value(from[1])};
#endif
}

GBALD_INLINE Doubles values(const std::uint8_t* from) {
#if GBALD_BYTES == 64
  return _mm512_cvtepi32_pd(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(read<long long>(from))));
#elif GBALD_BYTES == 32
  return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_cvtsi32_si128(read<int>(from))));
#else
  return Doubles{value(from[0]), value(from[1])};
#endif
}

GBALD_INLINE Floats floats(const float* from) { return load(from); }
GBALD_INLINE Floats floats(const std::uint8_t* from) {
#if GBALD_BYTES == 64
  return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(read<__m128i>(from)));
#elif GBALD_BYTES == 32
  return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(read<long long>(from))));
#else
  return Floats{float(from[0]), float(from[1]), float(from[2]), float(from[3])};
#endif
}

// Joins eight interleaved sums pairwise.
GBALD_INLINE double sum_of_eight(const Doubles* sums) {
  const auto s = [&](Index i) { return sums[i / lanes<double>][i % lanes<double>]; };
  return ((s(0) + s(1)) + (s(2) + s(3))) + ((s(4) + s(5)) + (s(6) + s(7)));
}

bool bytes_in_range(const void*, Index) { return true; }

// Without the sign, the order of floats is the order of their bits, and NaN is above all.
template <class Bits, Bits Largest>
bool in_range(const void* stored, Index count) {
  constexpr Bits magnitude = Bits(~Bits{0}) >> 1;
  Bits beyond = 0;
  for (Index i = 0; i < count; ++i) {
    const Bits bits = read<Bits>(static_cast<const Bits*>(stored) + i);
    beyond |= Bits(Largest - (bits & magnitude));
  }
  return beyond <= magnitude;
}

template <class Stored>
void load_row(const void* row, double scale, Index count, double* out) {
  const auto* x = static_cast<const Stored*>(row);
  Index i = 0;
  for (; i + lanes<double> <= count; i += lanes<double>) write(out + i, values(x + i) * scale);
  for (; i < count; ++i) out[i] = value(x[i]) * scale;
}

// Eight interleaved sums, joined pairwise, then the remaining columns in turn.
template <class Stored, Index Rows>
inline void squared_distances(const double* point, const void* const* rows, const double* scales,
                              Index count, double* out) {
  constexpr Index width = lanes<double>;
  const Index whole = count / 8 * 8;
  Doubles sums[Rows][8 / width] = {};
  for (Index i = 0; i < whole; i += 8) {
    GBALD_UNROLL
    for (Index v = 0; v < 8 / width; ++v) {
      const Index at = i + v * width;
      const Doubles from = load(point + at);
      GBALD_UNROLL
      for (Index r = 0; r < Rows; ++r) {
        const Doubles gap = values(static_cast<const Stored*>(rows[r]) + at) * scales[r] - from;
        sums[r][v] += gap * gap;
      }
    }
  }
  GBALD_UNROLL
  for (Index r = 0; r < Rows; ++r) {
    double sum = sum_of_eight(sums[r]);
    for (Index i = whole; i < count; ++i) {
      const double gap = value(static_cast<const Stored*>(rows[r])[i]) * scales[r] - point[i];
      sum += gap * gap;
    }
    out[r] = sum;
  }
}

template <class Stored>
double squared_distance(const double* point, const void* row, double scale, Index count) {
  double sum;
  squared_distances<Stored, 1>(point, &row, &scale, count, &sum);
  return sum;
}

template <class Stored>
void add_offsets(const void* row, double scale, const double* origin, double weight, Index count,
                 double* sums) {
  const auto* x = static_cast<const Stored*>(row);
  Index i = 0;
  for (; i + lanes<double> <= count; i += lanes<double>) {
    write(sums + i, load(sums + i) + (values(x + i) * scale - load(origin + i)) * weight);
  }
  for (; i < count; ++i) sums[i] += (value(x[i]) * scale - origin[i]) * weight;
}

template <class Stored>
float centre_row(const void* row, double scale, const double* origin, double factor, Index count,
                 float* out) {
  const auto* x = static_cast<const Stored*>(row);
  constexpr Index width = lanes<double>;
  Doubles squares[2] = {};
  Index i = 0;
  for (; i + 2 * width <= count; i += 2 * width) {
    GBALD_UNROLL
    for (Index v = 0; v < 2; ++v) {
      const Index at = i + v * width;
      const Doubles centred = (values(x + at) * scale - load(origin + at)) * factor;
      squares[v] = fma(centred, centred, squares[v]);
      write(out + at, __builtin_convertvector(centred, HalfOfFloats));
    }
  }
  double norm = total(squares[0] + squares[1]);
  for (; i < count; ++i) {
    const double centred = (value(x[i]) * scale - origin[i]) * factor;
    norm += centred * centred;
    out[i] = static_cast<float>(centred);
  }
  return static_cast<float>(norm);
}

template <class Stored>
float centre_floats(const void* row, const float* origin, float factor, Index count, float* out) {
  const auto* x = static_cast<const Stored*>(row);
  constexpr Index width = lanes<float>;
  const auto centre = [&](Index at, Floats squares) {
    const Floats centred = (floats(x + at) - load(origin + at)) * factor;
    write(out + at, centred);
    return fma(centred, centred, squares);
  };
  Floats squares[4] = {};
  Index i = 0;
  for (; i + 4 * width <= count; i += 4 * width) {
    GBALD_UNROLL
    for (Index v = 0; v < 4; ++v) squares[v] = centre(i + v * width, squares[v]);
  }
  for (; i + width <= count; i += width) squares[0] = centre(i, squares[0]);
  float norm = total((squares[0] + squares[1]) + (squares[2] + squares[3]));
  for (; i < count; ++i) {
    out[i] = (x[i] - origin[i]) * factor;
    norm += out[i] * out[i];
  }
  return norm;
}

}  // namespace
}  // namespace gbald::simd
