// log and exp on vectors, to a few units in the last place.
#pragma once

#include "vector.hpp"

namespace gbald::simd {
namespace {

constexpr double ln2 = 0.6931471805599453;

// For finite x >= 0. The log of 0 is finite, so that 0 log 0 is 0.
template <class T>
GBALD_INLINE Vector<T> log(Vector<T> x) {
  using Integer = typename Native<T>::Integer;
  constexpr bool single = sizeof(T) == 4;
  constexpr int fraction_bits = single ? 23 : 52;
  // x = m 2^e with m in [sqrt(1/2), sqrt(2)); log m = 2 atanh(s), an odd series in s.
  const auto bits = reinterpret_cast<Integers<T>>(max(x, splat<T>(0)));
  const auto e = (bits - __builtin_bit_cast(Integer, T(0.7071067811865476))) >> fraction_bits;
  const auto m = reinterpret_cast<Vector<T>>(bits - e * (Integer{1} << fraction_bits));
  const Vector<T> s = (m - T(1)) / (m + T(1)), square = s * s;
  constexpr int terms = single ? 4 : 10;
  Vector<T> series = splat(T(2) / (2 * terms - 1));
  GBALD_UNROLL
  for (int i = terms - 2; i >= 0; --i) series = fma(series, square, splat(T(2) / (2 * i + 1)));
  return fma(__builtin_convertvector(e, Vector<T>), splat(T(ln2)), series * s);
}

// exp(-x) for x >= 0. It is 0 from x = 60 on, so that later products stay clear of subnormals.
GBALD_INLINE Floats exp_of_minus(Floats x) {
  const Floats cut = splat(60.0f), rounder = splat(12582912.0f);  // 1.5 * 2^23
  const Floats y = -min(x, cut);
  const Floats shifted = fma(y, splat(float(1 / ln2)), rounder), n = shifted - rounder;
  // ln 2 in two parts, the first with few enough bits that its product with n is exact.
  const Floats r = fma(n, splat(float(0.6875 - ln2)), fma(n, splat(-0.6875f), y));
  constexpr float taylor[] = {1 / 720.0f, 1 / 120.0f, 1 / 24.0f, 1 / 6.0f, 0.5f, 1, 1};
  Floats series = splat(1 / 5040.0f);
  GBALD_UNROLL
  for (const float coefficient : taylor) series = fma(series, r, splat(coefficient));
  const auto power = (__builtin_convertvector(n, Integers<float>) + 127) << 23;
  return x < cut ? series * reinterpret_cast<Floats>(power) : Floats{};
}

}  // namespace
}  // namespace gbald::simd
